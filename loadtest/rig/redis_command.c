/* Commands to exactly one node. This bypasses lockcore's connections on purpose: they follow
 * redirections and primaries, and an observer must not depend on the code it observes. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "loadtest/rig/internal.h"

static redisReply *exchange(const rig_redis *redis, const char *format, va_list arguments)
{
    const struct timeval timeout = {.tv_sec = 5};
    redisContext *connection = redisConnectWithTimeout("127.0.0.1", redis->port, timeout);
    void *reply = NULL;
    if (connection != NULL && !connection->err &&
        redisSetTimeout(connection, timeout) == REDIS_OK) {
        if (!redis->sentinel)
            freeReplyObject(
                redisCommand(connection, "AUTH " RIG_REDIS_USER " " RIG_REDIS_PASSWORD));
        if (!connection->err)
            reply = redisvCommand(connection, format, arguments);
    }
    redisFree(connection);
    return reply;
}

/* hiredis raises SIGPIPE when the server dies under a write. */
static redisReply *ask(const rig_redis *redis, const char *format, va_list arguments)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    redisReply *reply = exchange(redis, format, arguments);
    if (reply == NULL)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return reply;
}

static void print_reply(FILE *out, const redisReply *reply)
{
    if (reply == NULL) {
        fputs("(no answer)", out);
    } else if (reply->type == REDIS_REPLY_ARRAY) {
        for (size_t i = 0; i < reply->elements; i++) {
            fputs(i > 0 ? "\n" : "", out);
            print_reply(out, reply->element[i]);
        }
    } else if (reply->type == REDIS_REPLY_INTEGER) {
        fprintf(out, "%lld", reply->integer);
    } else if (reply->type == REDIS_REPLY_NIL) {
        fputs("(nil)", out);
    } else {
        fprintf(out, "%s%s", reply->type == REDIS_REPLY_ERROR ? "-" : "", reply->str);
    }
}

static pthread_key_t latest_text;

static void create_latest_text(void)
{
    pthread_key_create(&latest_text, free);
}

/* Takes the reply. */
static const char *as_text(redisReply *reply)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_latest_text);
    char *text = NULL;
    size_t size;
    FILE *out = rig_need(open_memstream(&text, &size));
    print_reply(out, reply);
    fclose(out);
    freeReplyObject(reply);
    free(pthread_getspecific(latest_text));
    pthread_setspecific(latest_text, text);
    return text;
}

redisReply *rig_redis_command(rig_redis *redis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = ask(redis, format, arguments);
    va_end(arguments);
    return reply;
}

const char *rig_redis_text(rig_redis *redis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = as_text(ask(redis, format, arguments));
    va_end(arguments);
    return text;
}

int64_t rig_redis_number(rig_redis *redis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = as_text(ask(redis, format, arguments));
    va_end(arguments);
    char *end;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end != '\0')
        rig_fail("Redis answered \"%s\" with no number: %s", format, text);
    return number;
}

void rig_redis_do(rig_redis *redis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = ask(redis, format, arguments);
    va_end(arguments);
    if (reply == NULL || reply->type == REDIS_REPLY_ERROR)
        rig_fail("Redis refused \"%s\": %s", format, as_text(reply));
    freeReplyObject(reply);
}

int64_t rig_redis_info(rig_redis *redis, const char *field)
{
    char label[128];
    snprintf(label, sizeof label, "\n%s:", field);
    const char *at = strstr(rig_redis_text(redis, "INFO all"), label);
    if (at == NULL)
        return -1;
    at += strlen(label);
    return strtoll(strncmp(at, "calls=", 6) == 0 ? at + 6 : at, NULL, 10);
}
