#include <stdio.h>

#include "common/clock.h"
#include "service/store/redis/redis_store.h"

#define WAY_OUT ", or accept the loss of confirmed orders with --risk-losing-orders"

static const struct {
    const char *name, *value, *danger;
} required[] = {
    {"maxmemory-policy", "noeviction", "can evict its data"},
    {"appendonly", "yes", "answers before it syncs"},
    {"appendfsync", "always", "answers before it syncs"},
    {"no-appendfsync-on-rewrite", "no", "answers before it syncs"},
};

#define REQUIRED_COUNT (sizeof required / sizeof *required)

static const char *value_of(const redisReply *settings, const char *name)
{
    for (size_t i = 0; i + 1 < settings->elements; i += 2)
        if (settings->element[i]->str != NULL && strcmp(settings->element[i]->str, name) == 0)
            return settings->element[i + 1]->str;
    return NULL;
}

/* Names every wrong setting at once, so that one visit to the configuration mends them all. */
static store_status judge(const char *address, const redisReply *settings, cause *why)
{
    const char *danger = NULL;
    cause changes = {""};
    for (size_t i = 0; i < REQUIRED_COUNT; i++) {
        const char *value = value_of(settings, required[i].name);
        if (value != NULL && strcmp(value, required[i].value) == 0)
            continue;
        cause_set(&changes, "%s%s\"%s %s\"", changes.text, danger != NULL ? " and " : "",
                  required[i].name, required[i].value);
        danger = required[i].danger;
    }
    if (danger == NULL)
        return STORE_OK;
    cause_set(why, "%s %s: set %s" WAY_OUT, address, danger, changes.text);
    return STORE_UNAVAILABLE;
}

static store_status read_answers(const redis_store *self, const redis_result results[2],
                                 char run_id[RUN_ID_SIZE], cause *why)
{
    for (size_t i = 0; i < 2; i++) {
        if (results[i].outcome == REDIS_ERROR || results[i].outcome == REDIS_DENIED) {
            cause_set(why,
                      "cannot read appendfsync and the other settings that keep orders safe: allow "
                      "INFO and CONFIG GET on Redis 7 or later" WAY_OUT " (%s)",
                      results[i].why.text);
            return STORE_UNAVAILABLE;
        }
        if (results[i].outcome != REDIS_REPLIED)
            return script_failure(self, &results[i], why);
    }
    const char *info = results[0].reply->str;
    const char *line = info != NULL ? strstr(info, "\nrun_id:") : NULL;
    if (line == NULL || sscanf(line, "\nrun_id:%40s", run_id) != 1) {
        cause_set(why, "INFO gives no run_id, so a change of server would go unseen: use Redis 7 "
                       "or later" WAY_OUT);
        return STORE_UNAVAILABLE;
    }
    return judge(redis_address(self->client), results[1].reply, why);
}

store_status settings_check(const redis_store *self, char run_id[RUN_ID_SIZE], int64_t deadline,
                            cause *why)
{
    run_id[0] = '\0';
    if (self->risk_losing_orders)
        return STORE_OK;
    redis_arg info[] = {redis_text("INFO"), redis_text("server")};
    redis_arg config[2 + REQUIRED_COUNT] = {redis_text("CONFIG"), redis_text("GET")};
    for (size_t i = 0; i < REQUIRED_COUNT; i++)
        config[2 + i] = redis_text(required[i].name);
    /* INFO goes first: if the server changes in between, commits are refused and not let through.
     */
    redis_arg route = redis_text(self->keys[KEY_META]);
    const redis_command commands[] = {
        {.args = info, .arg_count = 2, .route = route, .deadline = deadline},
        {.args = config, .arg_count = 2 + REQUIRED_COUNT, .route = route, .deadline = deadline},
    };
    store_status status;
    bool reply_lost;
    do {
        redis_result results[2];
        redis_call_all(self->client, commands, 2, results);
        status = read_answers(self, results, run_id, why);
        reply_lost = results[0].outcome == REDIS_MAYBE_RUN || results[1].outcome == REDIS_MAYBE_RUN;
        redis_result_free(&results[0]);
        redis_result_free(&results[1]);
    } while (reply_lost && clock_now() < deadline);
    return status;
}
