#include "service/guards/textbook.h"

#include "common/clock.h"

enum {
    CONNECT_MS = 2000,
    WORDS_MAX = 8
};

const char KEY[] = "key", LEASE_MS[] = "lease";

static bool connect_client(guard *self, cause *why)
{
    redis_options options = {.ca_file = self->settings->ca_file};
    return redis_open(self->settings->redis, &options, clock_after_ms(CONNECT_MS), &self->redis,
                      why) == REDIS_OPEN_OK;
}

static redisReply *call(guard *self, const redis_command *command, cause *why)
{
    redis_result result;
    if (redis_call(self->redis, command, &result) == REDIS_REPLIED)
        return result.reply;
    cause_set(why, "%s", result.why.text);
    redis_result_free(&result);
    return NULL;
}

static bool ping(guard *self, int64_t deadline, cause *why)
{
    redis_arg word = redis_text("PING");
    redisReply *reply =
        call(self, &(redis_command){.args = &word, .arg_count = 1, .deadline = deadline}, why);
    bool answered = reply != NULL;
    freeReplyObject(reply);
    return answered;
}

static void disconnect_client(guard *self)
{
    redis_close(self->redis);
}

const guard_server textbook_server = {connect_client, ping, disconnect_client};

redisReply *textbook_send(guard *self, const guard_hold *hold, cause *why, const char *const *words)
{
    lock_name name;
    char digits[REDIS_DIGITS];
    redis_arg args[WORDS_MAX];
    redis_command command = {
        .args = args, .key_count = 1, .deadline = clock_after_ms(self->settings->wait_ms)};
    for (; *words != NULL; words++) {
        args[command.arg_count++] =
            *words == KEY        ? redis_text(guard_lock_name(self, hold->sku, &name))
            : *words == LEASE_MS ? redis_number(digits, self->settings->lease_ms)
                                 : redis_text(*words);
    }

    /* The client picks a Cluster's shard only for a script that it sends itself. */
    redis_script script;
    if (command.arg_count > 3 && strcmp(args[0].data, "EVAL") == 0) {
        redis_script_init(&script, args[1].data);
        command.script = &script;
        command.args += 3;
        command.arg_count -= 3;
    }
    return call(self, &command, why);
}

try_result textbook_result(redisReply *reply)
{
    if (reply == NULL)
        return TRY_FAILED;
    bool set = reply->type == REDIS_REPLY_STATUS ||
               (reply->type == REDIS_REPLY_INTEGER && reply->integer == 1);
    freeReplyObject(reply);
    return set ? TRY_GRANTED : TRY_BUSY;
}

const char *textbook_new_owner(guard_hold *hold)
{
    order_id unique = order_id_make();
    order_id_format(&unique, hold->owner);
    return hold->owner;
}
