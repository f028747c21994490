/* v4: compare and delete in one Lua script, which nothing can interrupt.
 * A holder that locks again finds the key taken, and waits for itself (scenario: nested). */
#include "service/guards/textbook.h"

static try_result try_acquire(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    (void)deadline;
    const char *owner = textbook_new_owner(hold);
    return textbook_result(SEND(self, hold, why, "SET", KEY, owner, "NX", "PX", LEASE_MS));
}

static void release(guard *self, guard_hold *hold)
{
    const char *script = "if redis.call('GET', KEYS[1]) == ARGV[1] then\n"
                         "    redis.call('DEL', KEYS[1])\n"
                         "end";
    freeReplyObject(SEND(self, hold, NULL, "EVAL", script, "1", KEY, hold->owner));
}

const guard_kind guard_v4 = {try_acquire, release, .server = &textbook_server};
