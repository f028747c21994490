/* Opening and closing a client. */
#include "lockcore/redis/client.h"

#include <stdlib.h>

enum {
    DEFAULT_SILENCE_MS = 2000,
    DEFAULT_REPLICA_WAIT_MS = 500,
    LONGEST_OPTION_MS = 24 * 3600 * 1000
};

static atomic_uint fork_generation;

static void count_fork(void)
{
    fork_generation++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

bool redis_forked(const redis_client *client)
{
    return client->fork_generation != fork_generation;
}

bool redis_is_cluster(const redis_client *client)
{
    return client->shape == REDIS_CLUSTER;
}

uint64_t redis_reconnects(redis_client *client)
{
    pthread_mutex_lock(&client->mutex);
    uint64_t reconnects = client->reconnects;
    pthread_mutex_unlock(&client->mutex);
    return reconnects;
}

const char *redis_address(const redis_client *client)
{
    return client->address;
}

static int64_t or_default(int64_t ms, int64_t default_ms)
{
    return ms > 0 ? clock_earlier(ms, LONGEST_OPTION_MS) : default_ms;
}

static bool set_up_links(redis_client *client)
{
    bool sentinel = client->url.master[0] != '\0';
    client->shape = sentinel ? REDIS_SENTINEL : REDIS_SINGLE;
    client->shape_known = sentinel;
    client->scout.due = sentinel ? 0 : CLOCK_NEVER;
    redis_link_init(&client->scout.link, client, REDIS_LINK_SCOUT, NULL);
    redis_link_init(&client->subscriber.link, client, REDIS_LINK_SUBSCRIBER, NULL);
    client->home = redis_node_at(client, sentinel ? &(redis_endpoint){0} : client->url.endpoints);
    return client->home != NULL;
}

static redis_open_status connect_first(redis_client *client, int64_t deadline, cause *why)
{
    redis_result result;
    redis_command nothing = {.deadline = deadline, .kind = REDIS_IN_ORDER};
    redis_outcome outcome = redis_call(client, &nothing, &result);
    pthread_mutex_lock(&client->mutex);
    client->opening = false;
    pthread_mutex_unlock(&client->mutex);
    if (outcome == REDIS_REPLIED)
        return REDIS_OPEN_OK;
    cause_set(why, "%s", result.why.text);
    return outcome == REDIS_DENIED ? REDIS_OPEN_DENIED : REDIS_OPEN_UNREACHABLE;
}

static redis_open_status start(redis_client *client, const char *url, const char *ca_file,
                               int64_t deadline, cause *why)
{
    if (!redis_loop_start(client, why))
        return REDIS_OPEN_NO_MEMORY;
    if (!redis_url_parse(url, &client->url, why))
        return REDIS_OPEN_BAD_URL;
    redis_url_describe(&client->url, client->address, sizeof client->address);
    if (client->url.tls && !redis_tls_init(&client->tls, ca_file, why))
        return REDIS_OPEN_DENIED;
    pthread_mutex_lock(&client->mutex);
    bool linked = set_up_links(client);
    pthread_mutex_unlock(&client->mutex);
    if (!linked) {
        cause_set(why, "out of memory");
        return REDIS_OPEN_NO_MEMORY;
    }
    return connect_first(client, deadline, why);
}

redis_open_status redis_open(const char *url, const redis_options *options, int64_t deadline,
                             redis_client **out, cause *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    *out = NULL;
    redis_client *client = calloc(1, sizeof *client);
    if (client == NULL) {
        cause_set(why, "out of memory");
        return REDIS_OPEN_NO_MEMORY;
    }
    redis_options given = options != NULL ? *options : (redis_options){0};
    client->mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    client->opening = true;
    client->fork_generation = fork_generation;
    client->silence = or_default(given.silence_ms, DEFAULT_SILENCE_MS) * NS_PER_MS;
    client->replica_wait_ms = or_default(given.replica_wait_ms, DEFAULT_REPLICA_WAIT_MS);
    client->on_timer = given.on_timer;
    client->on_disconnect = given.on_disconnect;
    client->context = given.context;
    redis_open_status status = start(client, url, given.ca_file, deadline, why);
    if (status == REDIS_OPEN_OK)
        *out = client;
    else
        redis_close(client);
    return status;
}

static void end_commands(redis_client *client)
{
    cause why;
    cause_set(&why, "the client was closed");
    pthread_mutex_lock(&client->mutex);
    redis_link *link;
    LL_FOREACH (client->links, link) {
        redis_link_close(link, why.text);
        redis_request_finish_all(client, &link->waiting, REDIS_NOT_RUN, &why);
    }
    for (size_t i = 0; i < REDIS_HOLDS; i++)
        redis_request_finish_all(client, &client->holds[i].requests, REDIS_NOT_RUN, &why);
    redis_deliver(client);
    pthread_mutex_unlock(&client->mutex);
}

void redis_close(redis_client *client)
{
    /* In a child, another thread may have been halfway through a change at the fork. */
    if (client == NULL || redis_forked(client))
        return;
    redis_loop_stop(client);
    end_commands(client);
    redis_loop_free(client);
    redis_subscriber_free(client);
    redis_request_free_spares(client);
    redis_node *node, *next;
    LL_FOREACH_SAFE (client->nodes, node, next)
        free(node);
    free(client->owners);
    redis_tls_free(&client->tls);
    pthread_mutex_destroy(&client->mutex);
    explicit_bzero(&client->url, sizeof client->url);
    free(client);
}
