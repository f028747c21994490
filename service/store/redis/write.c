/* A commit runs at most once. Each process has a record in Redis with the number and the outcome of
 * its last commit, and a commit runs only if that record exists and has a lower number. When a
 * reply is lost, settle.lua either finds the outcome there or uses the number up. */
#include <stdlib.h>

#include "common/clock.h"
#include "service/store/redis/redis_store.h"

/* A new server is noticed by the commit itself. This is for a CONFIG SET on the old one. */
#define CHECK_EVERY_MS 1000
#define RETRY_PAUSE_MS 10
#define LEAVE_PATIENCE_MS 200

enum {
    ARG_WRITER = COMMON_ARGS,
    ARG_SEQUENCE,
    ARG_CHECKED_SERVER,
    ARG_FIRST_COMMIT
};

static store_status join(redis_store *self, int64_t deadline, cause *why)
{
    uuid_t random;
    uuid_generate_random(random);
    uuid_unparse_lower(random, self->writer);
    redis_arg args[] = {[ARG_WRITER] = redis_text(self->writer)};
    redisReply *reply;
    store_status status =
        script_call(self, SCRIPT_JOIN, args, ARG_WRITER + 1, deadline, &reply, why);
    if (status == STORE_OK)
        freeReplyObject(reply);
    else
        self->writer[0] = '\0';
    return status;
}

void redis_store_leave(redis_store *self)
{
    if (self->writer[0] == '\0')
        return;
    const redis_arg args[] = {redis_text("HDEL"), redis_text(self->keys[KEY_WRITERS]),
                              redis_text(self->writer)};
    redis_command command = {.args = args,
                             .arg_count = 3,
                             .key_count = 1,
                             .deadline = clock_after_ms(LEAVE_PATIENCE_MS)};
    redis_result result;
    redis_call(self->client, &command, &result);
    redis_result_free(&result);
}

store_status redis_store_prepare(backend *base, int64_t deadline, cause *why)
{
    redis_store *self = (redis_store *)base;
    if (clock_now() >= self->check_due) {
        store_status status = settings_check(self, self->checked_server, deadline, why);
        if (status != STORE_OK)
            return status;
        self->check_due = clock_after_ms(CHECK_EVERY_MS);
    }
    return self->writer[0] == '\0' ? join(self, deadline, why) : STORE_OK;
}

static store_status take_outcome(commit_slot *group, const redisReply *reply, cause *why)
{
    if (reply->type == REDIS_REPLY_STRING && reply->len == 0)
        return STORE_UNAVAILABLE;
    if (reply->type == REDIS_REPLY_STRING && group_decode(group, reply->str))
        return STORE_OK;
    cause_set(why, "the commit stopped halfway, so audit the store: %s", why->text);
    return STORE_UNKNOWN;
}

/* `why` comes with the cause of the doubt, and keeps it unless there is more to say. */
static store_status settle(redis_store *self, commit_slot *group, redis_arg *args, int64_t deadline,
                           cause *why)
{
    redis_command command = script_command(self, SCRIPT_SETTLE, args, ARG_SEQUENCE + 1, deadline);
    store_status status = STORE_UNKNOWN;
    bool worth_asking = true;
    while (worth_asking && clock_now() < deadline) {
        redis_result result;
        redis_outcome outcome = redis_call(self->client, &command, &result);
        if (outcome == REDIS_REPLIED)
            status = take_outcome(group, result.reply, why);
        worth_asking = outcome == REDIS_MAYBE_RUN || outcome == REDIS_UNREPLICATED;
        redis_result_free(&result);
    }
    return status;
}

/* Whether the script certainly wrote nothing: it never started, or refused before its first write.
 */
static bool wrote_nothing(const redis_result *result)
{
    static const char *const refusals[] = {"GONE",    "NEWER", "STRANGER", "UNCHECKED",
                                           "FOREIGN", "OOM",   "MISCONF",  "NOREPLICAS"};
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        if (script_refused(result, refusals[i]))
            return true;
    return result->outcome == REDIS_NOT_RUN || result->outcome == REDIS_DENIED;
}

/* Sets *again if Redis turned the commit away for a reason that redis_store_prepare mends. */
static store_status try_commit(redis_store *self, commit_slot *group, redis_arg *args, size_t count,
                               int64_t deadline, bool *again, cause *why)
{
    char digits[REDIS_DIGITS];
    args[ARG_WRITER] = redis_text(self->writer);
    args[ARG_SEQUENCE] = redis_number(digits, ++self->sequence);
    args[ARG_CHECKED_SERVER] = redis_text(self->checked_server);
    /* A commit that is sent just before its deadline would otherwise end in doubt. */
    int64_t reply_by = clock_later(deadline, clock_after_ms(STORE_SETTLE_MS / 2));
    int64_t grace = STORE_SETTLE_MS * NS_PER_MS;
    int64_t settled_by = clock_earlier(deadline, CLOCK_NEVER - grace) + grace;

    redis_command command = script_command(self, SCRIPT_COMMIT, args, count, reply_by);
    redis_result result;
    store_status status = STORE_OK;
    if (redis_call(self->client, &command, &result) != REDIS_REPLIED ||
        !group_decode(group, result.reply->str)) {
        status = script_failure(self, &result, why);
        if (!wrote_nothing(&result))
            status = settle(self, group, args, settled_by, why);
    }
    if (script_refused(&result, "STRANGER"))
        self->writer[0] = '\0';
    if (script_refused(&result, "UNCHECKED")) {
        self->check_due = 0;
        cause_set(why, "the store moved to a server whose settings are not checked yet");
    }
    *again = self->writer[0] == '\0' || self->check_due == 0;
    redis_result_free(&result);
    return status;
}

store_status redis_store_commit(backend *base, commit_slot *group, int64_t deadline, cause *why)
{
    redis_store *self = (redis_store *)base;
    size_t count;
    redis_arg *args = group_encode(group, ARG_FIRST_COMMIT, &count);
    if (args == NULL)
        return store_out_of_memory(why);
    store_status status;
    for (int tries = 0;; tries++) {
        bool again;
        status = try_commit(self, group, args, count, deadline, &again, why);
        if (again && tries > 0) /* as while a slot is on its way to another shard */
            clock_sleep_until(clock_earlier(deadline, clock_after_ms(RETRY_PAUSE_MS)));
        if (!again || clock_now() >= deadline ||
            redis_store_prepare(base, deadline, why) != STORE_OK)
            break;
    }
    free(args);
    return status;
}
