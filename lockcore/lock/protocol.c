#include "lockcore/lock/protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "lockcore/lock/turn.h"

extern const char embedded_lockcore_lock_lock_lua[];

bool lc_caller_init(lc_caller *caller, int64_t lease_ms)
{
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0)
        return false;
    /* The script parts its fields with blanks and a slash. */
    char host[65] = "";
    (void)gethostname(host, sizeof host - 1);
    for (char *letter = host; *letter != '\0'; letter++) {
        if (*letter <= ' ' || *letter > '~' || *letter == '/')
            *letter = '_';
    }
    snprintf(caller->channel, sizeof caller->channel, LC_PREFIX "%s:%d:%016" PRIx64, host,
             (int)getpid(), random);
    snprintf(caller->id_prefix, sizeof caller->id_prefix, "%s/", caller->channel + LC_PREFIX_SIZE);
    snprintf(caller->lease_ms, sizeof caller->lease_ms, "%" PRId64, lease_ms);
    redis_script_init(&caller->script, embedded_lockcore_lock_lock_lua);
    return true;
}

static bool holds_a_grant(const redisReply *reply)
{
    bool found = reply->type == REDIS_REPLY_INTEGER && reply->integer > 0;
    for (size_t i = 0; i < reply->elements && !found; i++)
        found = reply->element[i]->type == REDIS_REPLY_INTEGER && reply->element[i]->integer > 0;
    return found;
}

redis_command lc_command(const lc_caller *caller, const lc_step *steps, size_t count,
                         int64_t deadline, lc_words *words)
{
    redis_arg *arg = words->args + count;
    *arg++ = redis_text(caller->id_prefix);
    *arg++ = redis_text(caller->lease_ms);
    *arg++ = (redis_arg){words->verbs, count};
    for (size_t i = 0; i < count; i++) {
        words->args[i] = steps[i].key;
        words->verbs[i] = (char)steps[i].verb;
        *arg++ = redis_number(words->digits[2 * i], (int64_t)steps[i].serial);
        *arg++ = steps[i].detail == 0
                     ? redis_text("")
                     : redis_number(words->digits[2 * i + 1], (int64_t)steps[i].detail);
    }
    return (redis_command){.script = &caller->script,
                           .args = words->args,
                           .arg_count = 3 + 3 * count,
                           .key_count = count,
                           .deadline = deadline,
                           .needs_replica = holds_a_grant};
}

/* Finds the reply to step `index`, which must be of `type`. */
static lockcore_status find_reply(const redis_result *result, size_t index, int type,
                                  const redisReply **out, cause *why)
{
    if (result->outcome != REDIS_REPLIED && result->outcome != REDIS_UNREPLICATED) {
        *why = result->why;
        bool denied = result->outcome == REDIS_DENIED || result->forbidden;
        return denied ? LOCKCORE_DENIED : LOCKCORE_UNREACHABLE;
    }
    /* A lone step's reply comes without a list around it, which would cost Redis a tenth more. */
    const redisReply *reply = result->reply;
    if (reply->type != type && index < reply->elements)
        reply = reply->element[index];
    if (reply->type != type) {
        cause_set(why, "the lock's key (" LC_PREFIX "NAME) holds something that is not a lock");
        return LOCKCORE_DENIED;
    }
    *out = reply;
    return LOCKCORE_OK;
}

lc_answer lc_read_answer(const redis_result *result, size_t index, cause *why)
{
    const redisReply *reply = NULL;
    lc_answer answer = {.status = find_reply(result, index, REDIS_REPLY_INTEGER, &reply, why),
                        .refused = result->outcome == REDIS_ERROR,
                        .has_replicas = result->has_replicas};
    if (answer.status != LOCKCORE_OK)
        return answer;
    if (reply->integer <= 0) {
        answer.status = LOCKCORE_BUSY;
        answer.busy_ms = reply->integer < -INT32_MAX ? INT32_MAX : -reply->integer;
    } else if (result->outcome == REDIS_UNREPLICATED) {
        answer.status = result->forbidden ? LOCKCORE_DENIED : LOCKCORE_UNREACHABLE;
        answer.unreplicated = true;
        *why = result->why;
    } else {
        answer.number = (uint64_t)reply->integer;
    }
    return answer;
}

lockcore_status lc_read_info(const redis_result *result, lockcore_info *info, cause *why)
{
    const redisReply *reply = NULL;
    lockcore_status status = find_reply(result, 0, REDIS_REPLY_ARRAY, &reply, why);
    if (status != LOCKCORE_OK)
        return status;
    if (reply->elements != 4 || reply->element[0]->type != REDIS_REPLY_STRING) {
        cause_set(why, "Redis gave a reply that the lock's script does not give");
        return LOCKCORE_UNREACHABLE;
    }
    const char *id = reply->element[0]->str;
    info->waiters = (size_t)reply->element[3]->integer;
    info->held = id[0] != '\0';
    if (info->held) {
        snprintf(info->holder, sizeof info->holder, "%.*s", (int)strcspn(id, "/"), id);
        info->token = (uint64_t)reply->element[1]->integer * LC_TOKENS_PER_GRANT;
        info->lease_left_ms = reply->element[2]->integer;
    }
    return LOCKCORE_OK;
}

bool lc_read_push(const char *data, size_t size, lc_push *push)
{
    char *end;
    push->serial = strtoull(data, &end, 10);
    if (*end != ' ')
        return false;
    push->number = strtoull(end + 1, &end, 10);
    if (*end != ' ')
        return false;
    push->key = (redis_arg){end + 1, size - (size_t)(end + 1 - data)};
    return true;
}
