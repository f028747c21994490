/* The known servers, and which of them owns each slot of a Cluster. */
#include <stdlib.h>

#include "lockcore/redis/client.h"

static bool is_unused(const redis_link *link)
{
    return link->state == REDIS_LINK_DOWN && link->waiting == NULL;
}

/* Nodes are never freed, since an event for one may be in another thread's hands. One that has left
 * the Cluster is used again instead. */
static redis_node *spare_node(redis_client *client)
{
    redis_node *node;
    LL_FOREACH (client->nodes, node)
        if (!node->listed && !node->owns_slots && node != client->home &&
            is_unused(&node->ordered) && is_unused(&node->prompt))
            return node;
    node = calloc(1, sizeof *node);
    if (node == NULL)
        return NULL;
    redis_link_init(&node->ordered, client, REDIS_LINK_COMMANDS, node);
    redis_link_init(&node->prompt, client, REDIS_LINK_COMMANDS, node);
    LL_APPEND(client->nodes, node);
    return node;
}

static redis_node *find_node(const redis_client *client, const redis_endpoint *endpoint)
{
    redis_node *node;
    LL_FOREACH (client->nodes, node)
        if (redis_endpoint_equal(&node->endpoint, endpoint))
            break;
    return node;
}

redis_node *redis_node_at(redis_client *client, const redis_endpoint *endpoint)
{
    redis_node *node = find_node(client, endpoint);
    if (node == NULL) {
        node = spare_node(client);
        if (node == NULL)
            return NULL;
        node->endpoint = *endpoint;
        node->replicas = REDIS_REPLICAS_NONE;
        node->ordered.failures = node->prompt.failures = 0;
    }
    node->listed = true;
    return node;
}

static bool in_trouble(const redis_node *node)
{
    return redis_link_in_trouble(&node->ordered) || redis_link_in_trouble(&node->prompt);
}

redis_node *redis_pick_node(redis_client *client, size_t *turn)
{
    size_t count;
    redis_node *node;
    LL_COUNT(client->nodes, node, count);
    size_t skip = count > 0 ? (*turn)++ % count : 0;
    node = client->nodes;
    for (size_t i = 0; node != NULL && i < skip + count; i++) {
        if (i >= skip && node->listed && !in_trouble(node))
            return node;
        node = node->next != NULL ? node->next : client->nodes;
    }
    return node != NULL ? node : client->home;
}

static bool become_cluster(redis_client *client)
{
    if (client->owners == NULL)
        client->owners = calloc(REDIS_SLOTS, sizeof *client->owners);
    if (client->owners == NULL)
        return false;
    client->shape = REDIS_CLUSTER;
    return true;
}

bool redis_move_slot(redis_client *client, int slot, redis_node *owner)
{
    if (!become_cluster(client))
        return false;
    if (client->owners[slot] != owner) {
        client->owners[slot] = owner;
        owner->owns_slots = true;
        redis_reroute_waiting(client);
        redis_scout_soon(client);
    }
    return true;
}

static void take_range(redis_link *asked, const redisReply *element)
{
    redis_slot_range range;
    if (!redis_parse_slot_range(element, &range))
        return;
    for (size_t i = 0; i < range.node_count; i++) {
        redis_endpoint endpoint;
        redis_node *node = redis_parse_slot_node(element, i, &asked->transport.endpoint, &endpoint)
                               ? redis_node_at(asked->client, &endpoint)
                               : NULL;
        for (int slot = range.first; i == 0 && node != NULL && slot <= range.last; slot++)
            asked->client->owners[slot] = node;
    }
}

static void mark_listed(redis_link *asked, const redisReply *map)
{
    redis_node *node;
    LL_FOREACH (asked->client->nodes, node)
        node->listed = node->owns_slots = false;
    for (size_t i = 0; i < map->elements; i++) {
        redis_slot_range range;
        if (!redis_parse_slot_range(map->element[i], &range))
            continue;
        for (size_t j = 0; j < range.node_count; j++) {
            redis_endpoint endpoint;
            if (redis_parse_slot_node(map->element[i], j, &asked->transport.endpoint, &endpoint) &&
                (node = find_node(asked->client, &endpoint)) != NULL)
                node->listed = true;
        }
    }
    for (int slot = 0; slot < REDIS_SLOTS; slot++)
        if (asked->client->owners[slot] != NULL)
            asked->client->owners[slot]->owns_slots = true;
}

/* A frozen primary never says MOVED, so its commands are given up once it has been replaced. */
static void leave_if_replaced(redis_client *client, redis_node *node)
{
    if (node->owns_slots || !in_trouble(node))
        return;
    redis_link_close(&node->ordered, "it is no longer a primary");
    redis_link_close(&node->prompt, "it is no longer a primary");
    redis_subscriber_leave(client, &node->endpoint);
    if (node != client->home)
        return;
    redis_node *other;
    LL_FOREACH (client->nodes, other)
        if (other->owns_slots && (client->home == node || !in_trouble(other)))
            client->home = other;
}

bool redis_take_slot_map(redis_link *asked, const redisReply *reply)
{
    redis_client *client = asked->client;
    if (reply->type != REDIS_REPLY_ARRAY || !become_cluster(client))
        return false;
    for (size_t i = 0; i < reply->elements; i++)
        take_range(asked, reply->element[i]);
    mark_listed(asked, reply);
    redis_node *node;
    LL_FOREACH (client->nodes, node)
        if (node != asked->node)
            leave_if_replaced(client, node);
    redis_reroute_waiting(client);
    return true;
}

void redis_forget_failed_owners(redis_client *client)
{
    redis_node *node;
    LL_FOREACH (client->nodes, node)
        if (node->ordered.failures + node->prompt.failures > 0 && in_trouble(node))
            node->owns_slots = false;
    for (int slot = 0; slot < REDIS_SLOTS; slot++)
        if (client->owners[slot] != NULL && !client->owners[slot]->owns_slots)
            client->owners[slot] = NULL;
    if (client->home->ordered.failures + client->home->prompt.failures > 0)
        client->home = redis_pick_node(client, &client->scout.turn);
    redis_reroute_waiting(client);
}
