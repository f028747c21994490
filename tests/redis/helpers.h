/* What the tests of the Redis client share. */
#ifndef TESTS_REDIS_HELPERS_H
#define TESTS_REDIS_HELPERS_H

#include <stdio.h>
#include <stdlib.h>

#include "loadtest/rig/redis.h"
#include "lockcore/redis/redis.h"
#include "tests/support/suite.h"

enum {
    AMPLE_MS = 20000
};

/* For tests in which a busy machine must not pass for a silent server or replica. */
static const redis_options patient = {.silence_ms = AMPLE_MS, .replica_wait_ms = AMPLE_MS};

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(strstr(text, part) != NULL, "\"%s\" lacks \"%s\"", text, part)

static inline redis_client *open_client(const char *url, const redis_options *options)
{
    redis_client *client;
    cause why;
    redis_open_status status = redis_open(url, options, clock_after_ms(AMPLE_MS), &client, &why);
    ck_assert_msg(status == REDIS_OPEN_OK, "%s", why.text);
    return client;
}

/* What became of one command. The rest is valid once `calls` is not 0. */
typedef struct {
    atomic_int calls;
    redis_outcome outcome;
    long long number;
    bool has_replicas;
    cause why;
} answer;

static inline void keep_answer(void *context, redis_result *result)
{
    answer *kept = context;
    kept->outcome = result->outcome;
    kept->number = result->reply != NULL ? result->reply->integer : -1;
    kept->has_replicas = result->has_replicas;
    kept->why = result->why;
    kept->calls++;
}

/* INCR key. It is valid until the end of the enclosing block. */
#define INCREMENT(key, command_kind, ms)                                                           \
    (&(redis_command){.args = (redis_arg[]){redis_text("INCR"), redis_text(key)},                  \
                      .arg_count = 2,                                                              \
                      .key_count = 1,                                                              \
                      .kind = (command_kind),                                                      \
                      .deadline = clock_after_ms(ms)})

static inline answer call(redis_client *client, const redis_command *command)
{
    redis_result result;
    answer kept = {0};
    redis_call(client, command, &result);
    keep_answer(&kept, &result);
    redis_result_free(&result);
    return kept;
}

static inline void send_now(redis_client *client, const redis_command *command, answer *kept)
{
    ck_assert(redis_send(client, command, keep_answer, kept));
    redis_flush(client);
}

static inline long long increment(redis_client *client, const char *key)
{
    answer got = call(client, INCREMENT(key, REDIS_PROMPT, AMPLE_MS));
    ck_assert_msg(got.outcome == REDIS_REPLIED, "%s", got.why.text);
    return got.number;
}

/* Across a failover, when a command may be caught in flight. */
static inline void increment_at_last(redis_client *client, const char *key)
{
    WAIT_UNTIL(call(client, INCREMENT(key, REDIS_PROMPT, AMPLE_MS)).outcome == REDIS_REPLIED);
}

static inline const redis_script *increment_script(void)
{
    static redis_script script;
    if (script.source.data == NULL)
        redis_script_init(&script, "return redis.call('INCR', KEYS[1])");
    return &script;
}

#define INCREMENT_BY_SCRIPT(key)                                                                   \
    (&(redis_command){.script = increment_script(),                                                \
                      .args = (redis_arg[]){redis_text(key)},                                      \
                      .arg_count = 1,                                                              \
                      .key_count = 1,                                                              \
                      .deadline = clock_after_ms(AMPLE_MS)})

/* Sends `count` scripts one by one, and asserts that they ran in that order, once each. */
static inline void assert_scripts_keep_order(redis_client *client, const char *key, int count,
                                             long long first)
{
    answer *answers = calloc((size_t)count, sizeof *answers);
    for (int i = 0; i < count; i++)
        send_now(client, INCREMENT_BY_SCRIPT(key), &answers[i]);
    ck_assert(redis_drain(client, clock_after_ms(AMPLE_MS)));
    for (int i = 0; i < count; i++) {
        ck_assert_int_eq(answers[i].calls, 1);
        ck_assert_msg(answers[i].outcome == REDIS_REPLIED, "%s", answers[i].why.text);
        ck_assert_int_eq(answers[i].number, first + i);
    }
    free(answers);
}

/* Counts what comes of a subscription to "news". */
typedef struct {
    atomic_int states[REDIS_SUBSCRIBE_DENIED + 1];
    atomic_int hellos;
} listener;

static inline void count_hello(void *context, const char *data, size_t size)
{
    ((listener *)context)->hellos += size == 5 && strcmp(data, "hello") == 0;
}

static inline void count_state(void *context, redis_subscription_state state)
{
    ((listener *)context)->states[state]++;
}

static inline void listen_to_news(redis_client *client, listener *heard)
{
    ck_assert(
        redis_subscribe(client, &(redis_subscription){"news", count_hello, count_state, heard}));
}

static inline void assert_news_arrives(rig_redis *from, listener *heard)
{
    int before = heard->hellos;
    WAIT_UNTIL((rig_redis_do(from, "PUBLISH news hello"), heard->hellos > before));
}

#endif
