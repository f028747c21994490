/* Requests: made from commands, kept in order, finished, and reused. */
#include <stdlib.h>

#include "lockcore/redis/client.h"

enum {
    MOST_SPARES = 256,
    LARGEST_SPARE = 2048
};

redis_request *redis_request_new(redis_client *client)
{
    redis_request *request = client->spare;
    if (request == NULL)
        return calloc(1, sizeof *request);
    client->spare = request->next;
    client->spare_count--;
    memset(request, 0, offsetof(redis_request, words));
    request->result.reply = NULL;
    request->result.forbidden = false;
    request->result.why.text[0] = '\0';
    return request;
}

void redis_request_recycle(redis_client *client, redis_request *request)
{
    bool kept = client->spare_count < MOST_SPARES;
    redis_wire_clear(&request->words, kept ? LARGEST_SPARE : 0);
    if (!kept) {
        free(request);
        return;
    }
    LL_PREPEND(client->spare, request);
    client->spare_count++;
}

void redis_request_free_spares(redis_client *client)
{
    redis_request *request, *next;
    LL_FOREACH_SAFE (client->spare, request, next) {
        redis_wire_clear(&request->words, 0);
        free(request);
    }
}

void redis_request_insert(redis_request **list, redis_request *request)
{
    if (*list == NULL || request->order < (*list)->order) {
        DL_PREPEND(*list, request);
        return;
    }
    redis_request *earlier = (*list)->prev;
    while (earlier->order > request->order)
        earlier = earlier->prev;
    DL_APPEND_ELEM(*list, earlier, request);
}

void redis_request_finish(redis_client *client, redis_request *request, redis_outcome outcome,
                          const cause *why)
{
    request->result.outcome = outcome;
    if (why != NULL)
        request->result.why = *why;
    DL_APPEND(client->finished, request);
}

void redis_request_finish_all(redis_client *client, redis_request **list, redis_outcome outcome,
                              const cause *why)
{
    redis_request *request, *next;
    DL_FOREACH_SAFE (*list, request, next)
        redis_request_finish(client, request, outcome, why);
    *list = NULL;
}

void redis_announce(redis_client *client, redis_callback *done, void *context,
                    redis_outcome outcome, redisReply *reply)
{
    redis_request *news = client->closing || client->opening ? NULL : redis_request_new(client);
    if (news == NULL) {
        freeReplyObject(reply);
        return;
    }
    news->done = done;
    news->context = context;
    news->result.reply = reply;
    redis_request_finish(client, news, outcome, NULL);
}

static int slot_of(const redis_command *command)
{
    if (command->route.data != NULL)
        return redis_key_slot(command->route);
    size_t first_key = command->script != NULL ? 0 : 1;
    bool has_key = command->key_count > 0 && first_key < command->arg_count;
    return has_key ? redis_key_slot(command->args[first_key]) : REDIS_NO_SLOT;
}

static void describe(redis_request *request, const redis_command *command)
{
    request->deadline = command->deadline;
    request->kind = command->kind;
    request->needs_replica = command->needs_replica;
    request->script = command->script;
    request->word_count = command->arg_count;
    request->slot = slot_of(command);
    if (command->script != NULL) {
        char digits[REDIS_DIGITS];
        redis_arg key_count = redis_number(digits, (int64_t)command->key_count);
        redis_wire_words(&request->words, &key_count, 1);
        request->word_count += 3;
    }
    redis_wire_words(&request->words, command->args, command->arg_count);
}

static bool queue(redis_client *client, const redis_command *command, redis_callback *done,
                  void *context)
{
    redis_request *request = client->closing ? NULL : redis_request_new(client);
    if (request == NULL)
        return false;
    describe(request, command);
    if (request->words.failed) {
        redis_request_recycle(client, request);
        return false;
    }
    request->done = done;
    request->context = context;
    request->order = ++client->last_order;
    client->outstanding++;
    redis_route(client, request);
    redis_chores_by(client, request->deadline);
    return true;
}

bool redis_send(redis_client *client, const redis_command *command, redis_callback *done,
                void *context)
{
    pthread_mutex_lock(&client->mutex);
    bool queued = queue(client, command, done, context);
    redis_note_send(client);
    pthread_mutex_unlock(&client->mutex);
    return queued;
}
