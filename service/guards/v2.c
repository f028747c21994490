/* v2: SET NX with an expiry, so that a dead holder's lock frees itself.
 * A holder that outlives its lease deletes the lock of its successor (scenario: steal). */
#include "service/guards/textbook.h"

static try_result try_acquire(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    (void)deadline;
    return textbook_result(SEND(self, hold, why, "SET", KEY, "1", "NX", "PX", LEASE_MS));
}

static void release(guard *self, guard_hold *hold)
{
    freeReplyObject(SEND(self, hold, NULL, "DEL", KEY));
}

const guard_kind guard_v2 = {try_acquire, release, .server = &textbook_server};
