/* What the passing of time asks for: deadlines of commands, and connections that went quiet. */
#include "lockcore/redis/client.h"

enum {
    SUSPECT_MS = 200,      /* quiet this long: ask whether the server was replaced */
    RECHECK_MS = 100,      /* and ask again at this pace */
    NEXT_ADDRESS_MS = 400, /* for a host with several addresses */
    REMEMBER_MS = 1000,    /* a failure of a link that nobody needs now */
};

static bool owes_reply(const redis_link *link)
{
    return link->state == REDIS_LINK_OPENING || link->in_flight != NULL;
}

static int64_t suspect_at(const redis_link *link)
{
    return link->quiet_since + clock_earlier(SUSPECT_MS * NS_PER_MS, link->client->silence);
}

void redis_watch_link(redis_link *link)
{
    redis_chores_by(link->client, suspect_at(link));
}

bool redis_link_in_trouble(const redis_link *link)
{
    int64_t now = link->client->now;
    bool failing = link->waiting != NULL || now < link->retry_at + REMEMBER_MS * NS_PER_MS;
    return (link->failures > 0 && failing) || (owes_reply(link) && now >= suspect_at(link));
}

static int64_t patience(const redis_link *link)
{
    const redis_client *client = link->client;
    if (link->job == REDIS_LINK_SCOUT)
        return redis_scout_patience(client);
    /* The resolver has timeouts of its own, and starting over would only add threads. */
    if (link->transport.phase == REDIS_TRANSPORT_RESOLVING)
        return CLOCK_NEVER;
    return client->silence + (link->awaiting_replica ? client->replica_wait_ms * NS_PER_MS : 0);
}

static const char *what_is_awaited(const redis_link *link)
{
    switch (link->transport.phase) {
    case REDIS_TRANSPORT_RESOLVING:
        return "the host's name was not resolved in time";
    case REDIS_TRANSPORT_CONNECTING:
        return "no connection in time";
    case REDIS_TRANSPORT_SECURING:
        return "no TLS handshake in time; is it a TLS port?";
    default:
        return "no answer in time";
    }
}

static void check_silence(redis_link *link)
{
    redis_client *client = link->client;
    if (!owes_reply(link))
        return;
    int64_t quiet = client->now - link->quiet_since;
    if (client->now < suspect_at(link)) {
        redis_watch_link(link);
        return;
    }
    redis_chores_by(client, client->now + RECHECK_MS * NS_PER_MS);
    if (link->transport.phase == REDIS_TRANSPORT_CONNECTING &&
        link->transport.next_address != NULL &&
        quiet >= clock_earlier(NEXT_ADDRESS_MS * NS_PER_MS, patience(link))) {
        cause why;
        link->quiet_since = client->now;
        if (redis_transport_skip_address(&link->transport, &why) == REDIS_IO_FAILED)
            redis_link_fail(link, REDIS_FAULT_BROKEN, why.text);
    } else if (quiet >= patience(link)) {
        redis_link_fail(link, REDIS_FAULT_SILENT, what_is_awaited(link));
    } else if (link->job != REDIS_LINK_SCOUT) {
        redis_scout_soon(client);
    }
}

static bool has_expired(redis_client *client, const redis_request *request)
{
    if (request->deadline <= client->now)
        return true;
    /* Each round walks every list, so deadlines that lie close together share one. */
    redis_chores_by(client, clock_later(request->deadline, client->now + NS_PER_MS));
    return false;
}

/* A stand-in takes the reply that may still come. False if the connection has to go instead. */
static bool expire_in_flight(redis_link *link)
{
    redis_client *client = link->client;
    redis_request *request, *next;
    DL_FOREACH_SAFE (link->in_flight, request, next) {
        if (request->step != NULL || !has_expired(client, request))
            continue;
        redis_request *stand_in =
            request->end <= link->bytes_written ? redis_request_new(client) : NULL;
        if (stand_in == NULL)
            return false;
        stand_in->step = redis_link_ignore;
        stand_in->end = request->end;
        DL_REPLACE_ELEM(link->in_flight, request, stand_in);
        redis_link_blame(link, &request->result.why, "no answer in time");
        redis_request_finish(client, request, REDIS_MAYBE_RUN, NULL);
    }
    return true;
}

/* A request that Redis turned away keeps that cause, unless its link has a newer one. */
static void explain_wait(const redis_client *client, const redis_link *link, cause *why)
{
    if (link != NULL && link->node->endpoint.host[0] == '\0')
        link = &client->scout.link;
    if (link != NULL && link->failures > 0)
        *why = link->trouble;
    else if (link != NULL && link->awaiting_replica)
        redis_link_blame(link, why, "earlier writes are still waiting for a replica");
    else if (link != NULL && link->state != REDIS_LINK_DOWN && link->state != REDIS_LINK_READY)
        redis_link_blame(link, why, what_is_awaited(link));
    else if (why->text[0] == '\0')
        cause_set(why, "%s: the deadline passed before the command could be sent", client->address);
}

/* `link` is NULL for a hold's list. */
static void expire(redis_client *client, const redis_link *link, redis_request **list)
{
    redis_request *request, *next;
    DL_FOREACH_SAFE (*list, request, next) {
        if (!has_expired(client, request))
            continue;
        DL_DELETE(*list, request);
        bool ran = request->result.reply != NULL;
        if (ran)
            redis_link_blame(link, &request->result.why,
                             "no replica acknowledged the write in time");
        else
            explain_wait(client, link, &request->result.why);
        redis_request_finish(client, request, ran ? REDIS_UNREPLICATED : REDIS_NOT_RUN, NULL);
    }
}

void redis_do_chores(redis_client *client)
{
    redis_link *link;
    LL_FOREACH (client->links, link) {
        if (!expire_in_flight(link))
            redis_link_fail(link, REDIS_FAULT_SILENT, "it does not read commands in time");
        check_silence(link);
        expire(client, link, &link->unacknowledged);
        expire(client, link, &link->waiting);
    }
    for (size_t i = 0; i < REDIS_HOLDS; i++)
        expire(client, NULL, &client->holds[i].requests);
}
