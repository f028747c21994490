/* off and atomic: no guard at all.
 * Under `off`, two orders in one instance read the same stock (scenario: threads). */
#include "service/guards/kind.h"

static try_result try_acquire(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    (void)self, (void)hold, (void)deadline, (void)why;
    return TRY_GRANTED;
}

static void release(guard *self, guard_hold *hold)
{
    (void)self, (void)hold;
}

const guard_kind guard_none = {try_acquire, release, .reentrant = true};
