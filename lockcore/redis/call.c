/* Blocking calls, on top of redis_send() and redis_wait(). */
#include <stdlib.h>

#include "lockcore/redis/client.h"

typedef struct {
    redis_client *client;
    atomic_size_t left;
    redis_flag all_done;
} call_group;

typedef struct {
    call_group *group;
    redis_result *result;
} call_member;

struct redis_drainer {
    struct redis_drainer *next;
    redis_flag drained;
};

void redis_result_free(redis_result *result)
{
    if (result->reply != NULL)
        freeReplyObject(result->reply);
    result->reply = NULL;
}

static void count_down(call_group *group)
{
    if (--group->left == 0)
        redis_raise(group->client, &group->all_done);
}

static void keep_result(void *context, redis_result *result)
{
    const call_member *member = context;
    *member->result = *result;
    result->reply = NULL;
    count_down(member->group);
}

static void set_not_sent(redis_result *result)
{
    *result = (redis_result){.outcome = REDIS_NOT_RUN};
    cause_set(&result->why, "out of memory");
}

bool redis_call_all(redis_client *client, const redis_command *commands, size_t count,
                    redis_result *results)
{
    if (count == 0)
        return true;
    call_member few[16];
    call_member *members = count <= sizeof few / sizeof *few ? few : calloc(count, sizeof *members);
    call_group group = {.client = client, .left = count};
    for (size_t i = 0; i < count; i++) {
        if (members != NULL)
            members[i] = (call_member){&group, &results[i]};
        if (members == NULL || !redis_send(client, &commands[i], keep_result, &members[i])) {
            set_not_sent(&results[i]);
            count_down(&group);
        }
    }
    redis_wait(client, &group.all_done, CLOCK_NEVER); /* each command has its own deadline */
    if (members != few)
        free(members);
    for (size_t i = 0; i < count; i++)
        if (results[i].outcome != REDIS_REPLIED)
            return false;
    return true;
}

redis_outcome redis_call(redis_client *client, const redis_command *command, redis_result *result)
{
    redis_call_all(client, command, 1, result);
    return result->outcome;
}

void redis_tell_drainers(redis_client *client)
{
    struct redis_drainer *drainer;
    LL_FOREACH (client->drainers, drainer)
        redis_raise(client, &drainer->drained);
}

bool redis_drain(redis_client *client, int64_t deadline)
{
    struct redis_drainer drainer = {0};
    pthread_mutex_lock(&client->mutex);
    LL_PREPEND(client->drainers, &drainer);
    if (client->outstanding == 0)
        redis_tell_drainers(client);
    pthread_mutex_unlock(&client->mutex);
    bool drained = redis_wait(client, &drainer.drained, deadline);
    pthread_mutex_lock(&client->mutex);
    LL_DELETE(client->drainers, &drainer);
    pthread_mutex_unlock(&client->mutex);
    return drained;
}
