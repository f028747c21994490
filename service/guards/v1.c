/* v1: SETNX, then DEL.
 * The key has no expiry, so if the holder dies it stays for ever (scenario: crash). */
#include "service/guards/textbook.h"

static try_result try_acquire(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    (void)deadline;
    return textbook_result(SEND(self, hold, why, "SETNX", KEY, "1"));
}

static void release(guard *self, guard_hold *hold)
{
    freeReplyObject(SEND(self, hold, NULL, "DEL", KEY));
}

const guard_kind guard_v1 = {try_acquire, release, .server = &textbook_server};
