/* Finds the primaries, by asking one sentinel or Cluster node after another. */
#include "lockcore/redis/client.h"

enum {
    SHORTEST_GAP_MS = 50,
    PATIENCE_MS = 300,
    /* A primary that was replaced may go on answering, so sentinels are asked all the time. */
    BUSY_POLL_MS = 100,
    IDLE_POLL_MS = 1000
};

static void ask_by(redis_client *client, int64_t instant)
{
    client->scout.due = clock_earlier(client->scout.due, instant);
    redis_chores_by(client, client->scout.due);
}

void redis_scout_soon(redis_client *client)
{
    if (client->shape != REDIS_SINGLE)
        ask_by(client, client->scout.last_at + SHORTEST_GAP_MS * NS_PER_MS);
}

/* Short, to get past a frozen server; longer once all have been tried, for a slow network. */
int64_t redis_scout_patience(const redis_client *client)
{
    size_t round = client->shape == REDIS_SENTINEL ? client->url.endpoint_count : 2;
    size_t rounds = client->scout.link.failures / round;
    return clock_earlier((int64_t)(1 + 2 * rounds) * PATIENCE_MS * NS_PER_MS,
                         clock_later(client->silence, PATIENCE_MS * NS_PER_MS));
}

void redis_scout_failed(redis_client *client, redis_fault fault)
{
    redis_scout *scout = &client->scout;
    scout->refusals = fault == REDIS_FAULT_SILENT ? 0 : scout->refusals + 1;
    if (client->opening && client->shape == REDIS_SENTINEL &&
        scout->refusals >= client->url.endpoint_count)
        redis_request_finish_all(client, &client->home->ordered.waiting,
                                 fault == REDIS_FAULT_DENIED ? REDIS_DENIED : REDIS_NOT_RUN,
                                 &scout->link.trouble);
    scout->last_at = client->now;
    scout->due = CLOCK_NEVER;
    if (client->outstanding > 0)
        ask_by(client, client->now);
    else if (client->shape == REDIS_SENTINEL)
        ask_by(client, client->now + IDLE_POLL_MS * NS_PER_MS);
}

static void answered(redis_client *client)
{
    client->scout.link.failures = client->scout.refusals = 0;
}

static void follow_primary(redis_client *client, const redis_endpoint *primary)
{
    redis_node *node = client->home;
    redis_link *links[] = {&node->ordered, &node->prompt};
    for (size_t i = 0; i < 2; i++) {
        redis_link_close(links[i], "Sentinel has named another primary");
        links[i]->failures = 0;
        links[i]->retry_at = 0;
    }
    redis_subscriber_leave(client, &node->endpoint);
    node->endpoint = *primary;
    node->replicas = REDIS_REPLICAS_NONE;
    redis_reroute_waiting(client);
}

static void on_master_address(redis_link *link, const redisReply *reply, void *context)
{
    (void)context;
    redis_client *client = link->client;
    redis_endpoint primary;
    if (!redis_parse_master_address(reply, &primary)) {
        if (redis_greeting_refused(link, reply))
            return;
        cause why;
        if (reply->type == REDIS_REPLY_ERROR)
            cause_set(&why, "it does not answer as a sentinel: %s", reply->str);
        else
            cause_set(&why, "it knows no master named \"%s\"", client->url.master);
        bool denied = redis_refusal_in(reply) == REDIS_REFUSAL_ACCESS;
        redis_link_fail(link, denied ? REDIS_FAULT_DENIED : REDIS_FAULT_BROKEN, why.text);
        return;
    }
    answered(client);
    ask_by(client, client->now + IDLE_POLL_MS * NS_PER_MS);
    const redis_node *node = client->home;
    if (!redis_endpoint_equal(&primary, &node->endpoint))
        follow_primary(client, &primary);
    else if (redis_link_in_trouble(&node->ordered) || redis_link_in_trouble(&node->prompt))
        redis_link_close(link, "another sentinel may know better");
}

static void on_slot_map(redis_link *link, const redisReply *reply, void *context)
{
    (void)context;
    if (redis_refusal_in(reply) == REDIS_REFUSAL_ACCESS) {
        redis_forget_failed_owners(link->client);
    } else if (!redis_take_slot_map(link, reply)) {
        redis_link_fail(link, REDIS_FAULT_BROKEN, "it gave no slot map");
        return;
    }
    answered(link->client);
    redis_link_close(link, "the next question goes to another node");
}

static const redis_endpoint *next_informant(redis_client *client)
{
    if (client->shape == REDIS_SENTINEL)
        return &client->url.endpoints[client->scout.turn++ % client->url.endpoint_count];
    /* If every node has a new address, the name in the URL may still lead to one. */
    if (client->scout.link.failures % 4 == 3)
        return client->url.endpoints;
    return &redis_pick_node(client, &client->scout.turn)->endpoint;
}

void redis_scout_pump(redis_client *client)
{
    redis_scout *scout = &client->scout;
    redis_link *link = &scout->link;
    if (client->shape == REDIS_SENTINEL && scout->order_seen != client->last_order) {
        scout->order_seen = client->last_order;
        ask_by(client, scout->last_at + BUSY_POLL_MS * NS_PER_MS);
    }
    if (scout->due == CLOCK_NEVER)
        return;
    int64_t due = clock_later(scout->due, link->retry_at);
    if (client->now < due) {
        redis_chores_by(client, due);
    } else if (link->state == REDIS_LINK_DOWN) {
        redis_link_connect(link, next_informant(client));
    } else if (link->state == REDIS_LINK_READY && link->in_flight == NULL) {
        scout->due = CLOCK_NEVER;
        scout->last_at = client->now;
        if (client->shape == REDIS_SENTINEL)
            REDIS_LINK_ASK(link, on_master_address, NULL, redis_text("SENTINEL"),
                           redis_text("GET-MASTER-ADDR-BY-NAME"), redis_text(client->url.master));
        else
            REDIS_LINK_ASK(link, on_slot_map, NULL, redis_text("CLUSTER"), redis_text("SLOTS"));
    }
}
