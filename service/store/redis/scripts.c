#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "service/store/redis/redis_store.h"

extern const char embedded_schema_redis_prelude_lua[], embedded_schema_redis_open_lua[],
    embedded_schema_redis_join_lua[], embedded_schema_redis_commit_lua[],
    embedded_schema_redis_settle_lua[], embedded_schema_redis_read_lua[],
    embedded_schema_redis_list_stock_lua[], embedded_schema_redis_list_entries_lua[],
    embedded_schema_redis_list_cancels_lua[];

static const char *const bodies[SCRIPT_COUNT] = {
    [SCRIPT_OPEN] = embedded_schema_redis_open_lua,
    [SCRIPT_JOIN] = embedded_schema_redis_join_lua,
    [SCRIPT_COMMIT] = embedded_schema_redis_commit_lua,
    [SCRIPT_SETTLE] = embedded_schema_redis_settle_lua,
    [SCRIPT_READ] = embedded_schema_redis_read_lua,
    [SCRIPT_LIST_STOCK] = embedded_schema_redis_list_stock_lua,
    [SCRIPT_LIST_ENTRIES] = embedded_schema_redis_list_entries_lua,
    [SCRIPT_LIST_CANCELS] = embedded_schema_redis_list_cancels_lua,
};

static const char *const key_names[KEY_COUNT] = {"meta",   "stock",   "skus",        "ledger",
                                                 "orders", "cancels", "idempotency", "writers"};

static char *join_texts(const char *a, const char *b, const char *c, const char *d)
{
    char *text;
    return asprintf(&text, "%s%s%s%s", a, b, c, d) < 0 ? NULL : text;
}

bool scripts_init(redis_store *self, const char *shop)
{
    /* The hash tag ends at the first "}", and is never empty: one slot, whatever the name holds. */
    for (size_t i = 0; i < KEY_COUNT; i++) {
        self->keys[i] = join_texts("stocklock-store:{shop:", shop, "}:", key_names[i]);
        if (self->keys[i] == NULL)
            return false;
    }
    /* With a shebang, a server that cannot write refuses the script before it starts. The reads do
     * not declare no-writes either, so that a demoted primary cannot answer them from old data. */
    for (size_t i = 0; i < SCRIPT_COUNT; i++) {
        const char *shebang = i == SCRIPT_COMMIT ? "#!lua\n" : "#!lua flags=allow-oom\n";
        self->sources[i] = join_texts(shebang, embedded_schema_redis_prelude_lua, "\n", bodies[i]);
        if (self->sources[i] == NULL)
            return false;
        redis_script_init(&self->scripts[i], self->sources[i]);
    }
    return true;
}

void scripts_free(redis_store *self)
{
    for (size_t i = 0; i < KEY_COUNT; i++)
        free(self->keys[i]);
    for (size_t i = 0; i < SCRIPT_COUNT; i++)
        free(self->sources[i]);
}

redis_command script_command(const redis_store *self, script_name name, redis_arg *args,
                             size_t count, int64_t deadline)
{
    for (size_t i = 0; i < KEY_COUNT; i++)
        args[i] = redis_text(self->keys[i]);
    args[KEY_COUNT] = redis_text(self->identity);
    bool replicated = name == SCRIPT_OPEN || name == SCRIPT_COMMIT || name == SCRIPT_SETTLE;
    return (redis_command){.script = &self->scripts[name],
                           .args = args,
                           .arg_count = count,
                           .key_count = KEY_COUNT,
                           .deadline = deadline,
                           .kind = replicated ? REDIS_REPLICATED : REDIS_PROMPT};
}

void script_repeat(const redis_store *self, const redis_command *command, redis_result *result)
{
    while (redis_call(self->client, command, result) == REDIS_MAYBE_RUN &&
           clock_now() < command->deadline)
        redis_result_free(result);
}

store_status script_call(const redis_store *self, script_name name, redis_arg *args, size_t count,
                         int64_t deadline, redisReply **reply, cause *why)
{
    redis_command command = script_command(self, name, args, count, deadline);
    redis_result result;
    script_repeat(self, &command, &result);
    if (result.outcome == REDIS_REPLIED || result.outcome == REDIS_UNREPLICATED) {
        *reply = result.reply;
        return STORE_OK;
    }
    script_failure(self, &result, why);
    redis_result_free(&result);
    return STORE_UNAVAILABLE;
}

bool script_refused(const redis_result *result, const char *word)
{
    size_t length = strlen(word);
    return result->outcome == REDIS_ERROR && strncmp(result->reply->str, word, length) == 0 &&
           result->reply->str[length] == ' ';
}

store_status script_failure(const redis_store *self, const redis_result *result, cause *why)
{
    const char *address = redis_address(self->client);
    if (script_refused(result, "NEWER")) {
        char *rest;
        int64_t found = strtoll(result->reply->str + strlen("NEWER"), &rest, 10);
        return store_too_new(found, strtoll(rest, NULL, 10), why);
    }
    if (script_refused(result, "GONE"))
        cause_set(why,
                  "%s no longer has the store that this instance opened: restore it from a backup, "
                  "or restart the instance to begin with what is there now",
                  address);
    else if (script_refused(result, "FOREIGN") || script_refused(result, "WRONGTYPE"))
        cause_set(why, "this shop's keys on %s are not a Stocklock store, or a damaged one",
                  address);
    else
        cause_set(why, "the Redis store: %s", result->why.text);
    return STORE_UNAVAILABLE;
}

store_status script_damage(cause *why)
{
    cause_set(why, "the Redis store is damaged: part of it is missing or malformed");
    return STORE_UNAVAILABLE;
}

const char *script_parse_row(const char *text, stock_row *row)
{
    int64_t numbers[4];
    for (size_t i = 0; i < 4; i++) {
        char *end;
        numbers[i] = strtoll(text, &end, 10);
        if (end == text)
            return NULL;
        text = end;
    }
    row->available = numbers[0];
    row->sold = numbers[1];
    row->supplied = numbers[2];
    row->version = (uint64_t)numbers[3];
    return text;
}
