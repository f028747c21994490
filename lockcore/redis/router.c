/* Which connection carries a command, and what becomes of one that Redis turns away. */
#include "lockcore/redis/client.h"

enum {
    RETRY_MS = 10,
    RECONNECT_MS = 40,
    REDIRECTS_WITHOUT_PAUSE = 4 /* two nodes may point at each other for a while */
};

static redis_link *link_for(const redis_client *client, const redis_request *request)
{
    redis_node *node = request->ask_first;
    if (node == NULL && client->owners != NULL && request->slot != REDIS_NO_SLOT)
        node = client->owners[request->slot];
    if (node == NULL)
        node = client->home;
    bool apart = request->kind == REDIS_PROMPT && node->replicas != REDIS_REPLICAS_NONE;
    return apart ? &node->prompt : &node->ordered;
}

void redis_route(redis_client *client, redis_request *request)
{
    redis_request_insert(&link_for(client, request)->waiting, request);
}

void redis_reroute_waiting(redis_client *client)
{
    redis_link *link;
    LL_FOREACH (client->links, link) {
        redis_request *request, *next;
        DL_FOREACH_SAFE (link->waiting, request, next) {
            if (redis_link_in_trouble(link))
                request->ask_first = NULL;
            if (link_for(client, request) != link) {
                DL_DELETE(link->waiting, request);
                redis_route(client, request);
            }
        }
    }
}

static unsigned hold_index(const redis_request *request)
{
    return (unsigned)request->slot % REDIS_HOLDS;
}

bool redis_hold_back(redis_client *client, redis_request *request)
{
    redis_hold *hold = &client->holds[hold_index(request)];
    if (hold->requests == NULL)
        return false;
    redis_request_insert(&hold->requests, request);
    return true;
}

/* Commands behind it on the link may be turned away too, so it waits for their replies. */
static void send_again(redis_link *link, redis_request *request, int64_t pause_ms)
{
    redis_client *client = link->client;
    redis_hold *hold = &client->holds[hold_index(request)];
    redis_request_insert(&hold->requests, request);
    client->holds_in_use |= UINT64_C(1) << hold_index(request);
    hold->refuser = link;
    hold->end = link->in_flight != NULL ? link->in_flight->prev->end : 0;
    if (++request->refusals > REDIRECTS_WITHOUT_PAUSE)
        pause_ms = clock_later(pause_ms, RETRY_MS);
    hold->until = clock_later(hold->until, client->now + pause_ms * NS_PER_MS);
}

void redis_release_holds(redis_client *client)
{
    for (uint64_t left = client->holds_in_use; left != 0; left &= left - 1) {
        int index = __builtin_ctzll(left);
        redis_hold *hold = &client->holds[index];
        const redis_request *unanswered = hold->refuser->in_flight;
        if (unanswered != NULL && unanswered->end <= hold->end)
            continue;
        if (client->now < hold->until) {
            redis_chores_by(client, hold->until);
            continue;
        }
        redis_request *request, *next;
        DL_FOREACH_SAFE (hold->requests, request, next)
            redis_route(client, request);
        hold->requests = NULL;
        client->holds_in_use &= ~(UINT64_C(1) << index);
    }
}

static bool follow_redirect(redis_link *link, redis_request *request, const redisReply *reply,
                            redis_refusal refusal)
{
    redis_endpoint target;
    int slot;
    if (link->client->shape == REDIS_SENTINEL ||
        !redis_parse_redirect(reply, &link->transport.endpoint, &slot, &target))
        return false;
    redis_node *node = redis_node_at(link->client, &target);
    request->slot = slot;
    request->ask_first = refusal == REDIS_REFUSAL_ASK ? node : NULL;
    return node != NULL &&
           (refusal == REDIS_REFUSAL_ASK || redis_move_slot(link->client, slot, node));
}

/* False if the refusal is final. */
static bool retry(redis_link *link, redis_request *request, const redisReply *reply,
                  redis_refusal refusal)
{
    switch (refusal) {
    case REDIS_REFUSAL_MOVED:
    case REDIS_REFUSAL_ASK:
        if (!follow_redirect(link, request, reply, refusal))
            return false;
        send_again(link, request, 0);
        return true;
    case REDIS_REFUSAL_NO_SCRIPT:
        if (request->script == NULL)
            return false;
        request->with_source = true;
        send_again(link, request, 0);
        return true;
    case REDIS_REFUSAL_REPLICA:
    case REDIS_REFUSAL_LATER:
        /* A new connection also looks up the name again, which may now be the new primary's. */
        link->retiring |= refusal == REDIS_REFUSAL_REPLICA;
        request->ask_first = NULL;
        redis_scout_soon(link->client);
        send_again(link, request, link->retiring ? RECONNECT_MS : RETRY_MS);
        return true;
    default:
        return false;
    }
}

void redis_route_reply(redis_link *link, redis_request *request, redisReply *reply)
{
    request->result.has_replicas = link->node->replicas != REDIS_REPLICAS_NONE;
    if (reply->type != REDIS_REPLY_ERROR) {
        request->result.reply = reply;
        redis_finish_or_await_replica(link, request);
        return;
    }
    redis_link_blame(link, &request->result.why, reply->str);
    /* Only a Cluster says this. Any owner will do, since a MOVED corrects it. */
    if (link->client->shape == REDIS_SINGLE && request->slot != REDIS_NO_SLOT &&
        strncmp(reply->str, "CROSSSLOT ", 10) == 0)
        redis_move_slot(link->client, request->slot, link->node);
    redis_refusal refusal = redis_refusal_in(reply);
    if (refusal == REDIS_REFUSAL_ACCESS) {
        redis_request_finish(link->client, request, REDIS_DENIED, NULL);
    } else if (!retry(link, request, reply, refusal)) {
        request->result.reply = reply;
        request->result.forbidden = redis_script_was_forbidden(reply);
        redis_request_finish(link->client, request, REDIS_ERROR, NULL);
        return;
    }
    freeReplyObject(reply);
}
