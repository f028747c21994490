/* Whether a primary has replicas, and waiting for one to acknowledge. */
#include "lockcore/redis/client.h"

/* The question rides in front of a command that is being sent anyway, so it costs no round trip
 * and an idle client asks nothing. */
enum {
    ROLE_FRESH_MS = 100
};

static void set_replicas(redis_link *link, redis_replicas replicas)
{
    if (link->node->replicas == replicas)
        return;
    link->node->replicas = replicas;
    redis_reroute_waiting(link->client);
}

static void on_role(redis_link *link, const redisReply *reply, void *context)
{
    (void)context;
    redis_role role;
    bool keeps_backlog;
    if (redis_parse_backlog(reply, &keeps_backlog)) {
        set_replicas(link, keeps_backlog ? REDIS_REPLICAS_HIDDEN : REDIS_REPLICAS_NONE);
    } else if (link->role_question != REDIS_ASK_BACKLOG && redis_parse_role(reply, &role)) {
        if (!role.primary && link->client->shape == REDIS_SENTINEL)
            redis_link_fail(link, REDIS_FAULT_BROKEN, "it is a replica, not a primary");
        else
            set_replicas(link, role.has_replicas ? REDIS_REPLICAS_SOME : REDIS_REPLICAS_NONE);
    } else if (link->state == REDIS_LINK_READY && redis_refusal_in(reply) == REDIS_REFUSAL_LATER) {
        link->role_asked_at = 0;
    } else if (!redis_greeting_refused(link, reply)) {
        if (link->role_question != REDIS_ASK_NOTHING)
            link->role_question++;
        /* No command follows a greeting's question, so the next one can be awaited. */
        if (link->state == REDIS_LINK_READY || link->role_question == REDIS_ASK_NOTHING)
            set_replicas(link, REDIS_REPLICAS_HIDDEN);
        redis_ask_role(link);
    }
}

void redis_ask_role(redis_link *link)
{
    link->role_asked_at = link->client->now;
    if (link->role_question == REDIS_ASK_ROLE)
        REDIS_LINK_ASK(link, on_role, NULL, redis_text("ROLE"));
    else if (link->role_question == REDIS_ASK_INFO)
        REDIS_LINK_ASK(link, on_role, NULL, redis_text("INFO"), redis_text("REPLICATION"));
    else if (link->role_question == REDIS_ASK_BACKLOG) /* what -@dangerous leaves a user */
        REDIS_LINK_ASK(link, on_role, NULL, redis_text("MEMORY"), redis_text("STATS"));
}

void redis_refresh_role(redis_link *link)
{
    if (link->client->now - link->role_asked_at >= ROLE_FRESH_MS * NS_PER_MS)
        redis_ask_role(link);
}

void redis_finish_or_await_replica(redis_link *link, redis_request *request)
{
    if (request->kind == REDIS_REPLICATED && request->result.has_replicas &&
        (request->needs_replica == NULL || request->needs_replica(request->result.reply)))
        DL_APPEND(link->unacknowledged, request);
    else
        redis_request_finish(link->client, request, REDIS_REPLIED, NULL);
}

/* Replies come in order, so this WAIT followed every command that is now unacknowledged. */
static void on_wait(redis_link *link, const redisReply *reply, void *context)
{
    (void)context;
    link->awaiting_replica = false;
    if (reply->type == REDIS_REPLY_INTEGER && reply->integer >= 1) {
        redis_request_finish_all(link->client, &link->unacknowledged, REDIS_REPLIED, NULL);
        return;
    }
    cause why;
    if (reply->type == REDIS_REPLY_ERROR)
        cause_set(&why, "cannot WAIT for a replica: %s", reply->str);
    else if (link->node->replicas == REDIS_REPLICAS_HIDDEN)
        cause_set(&why, "no replica acknowledged the write; if there is none, allow this user "
                        "ROLE (+role) so that the client can tell");
    else
        cause_set(&why, "no replica acknowledged the write in time");
    redis_link_blame(link, &why, why.text);
    redis_request *request;
    DL_FOREACH (link->unacknowledged, request)
        request->result.forbidden = redis_refusal_in(reply) == REDIS_REFUSAL_ACCESS;
    redis_request_finish_all(link->client, &link->unacknowledged, REDIS_UNREPLICATED, &why);
    link->role_asked_at = 0;
    redis_scout_soon(link->client);
}

void redis_ask_for_acknowledgement(redis_link *link)
{
    char digits[REDIS_DIGITS];
    REDIS_LINK_ASK(link, on_wait, NULL, redis_text("WAIT"), redis_text("1"),
                   redis_number(digits, link->client->replica_wait_ms));
    link->awaiting_replica = true;
}
