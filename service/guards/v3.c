/* v3: the value names the owner, and a release is GET, compare, DEL.
 * The lease can end, and pass to another, between the GET and the DEL (scenario: gap). */
#include "service/guards/textbook.h"
#include "service/stage.h"

static try_result try_acquire(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    (void)deadline;
    const char *owner = textbook_new_owner(hold);
    return textbook_result(SEND(self, hold, why, "SET", KEY, owner, "NX", "PX", LEASE_MS));
}

static void release(guard *self, guard_hold *hold)
{
    redisReply *owner = SEND(self, hold, NULL, "GET", KEY);
    if (owner != NULL && owner->type == REDIS_REPLY_STRING &&
        strcmp(owner->str, hold->owner) == 0) {
        stage_point("gap", STAGE_NO_DETAIL);
        freeReplyObject(SEND(self, hold, NULL, "DEL", KEY));
    }
    freeReplyObject(owner);
}

const guard_kind guard_v3 = {try_acquire, release, .server = &textbook_server};
