/* One pipelined connection: writes commands, matches replies to them, and accounts for every
 * command when it breaks. */
#include "lockcore/redis/client.h"

enum {
    READ_SIZE = 16 * 1024, /* a whole TLS record, so that OpenSSL keeps no bytes back */
    READS_IN_A_ROW = 16,
    WRITE_SIZE = 64 * 1024,
    FIRST_RETRY_MS = 5,
    SLOWEST_RETRY_MS = 100,
    SLOWEST_SUBSCRIBER_RETRY_MS = 1000 /* it keeps trying while the client is idle */
};

void redis_link_init(redis_link *link, redis_client *client, redis_link_job job, redis_node *node)
{
    *link = (redis_link){.client = client, .job = job, .node = node};
    link->transport.epoll = client->loop.sockets;
    link->transport.tag = link;
    link->transport.tls = client->url.tls ? &client->tls : NULL;
    LL_APPEND(client->links, link);
}

void redis_link_blame(const redis_link *link, cause *why, const char *problem)
{
    char where[REDIS_ENDPOINT_TEXT_SIZE];
    bool sentinel = link->job == REDIS_LINK_SCOUT && link->client->shape == REDIS_SENTINEL;
    cause_set(why, "%s at %s: %s", sentinel ? "Sentinel" : "Redis",
              redis_endpoint_text(&link->transport.endpoint, where), problem);
}

/* ---- Closing ---- */

static void abandon_in_flight(redis_link *link)
{
    redis_request *request, *next;
    DL_FOREACH_SAFE (link->in_flight, request, next) {
        if (request->step != NULL)
            redis_request_recycle(link->client, request);
        else if (request->end > link->bytes_written)
            redis_request_insert(&link->waiting, request);
        else
            redis_request_finish(link->client, request, REDIS_MAYBE_RUN, &link->trouble);
    }
    link->in_flight = NULL;
}

static void deliver_disconnect(void *context, redis_result *result)
{
    (void)result;
    const redis_client *client = context;
    if (client->on_disconnect != NULL)
        client->on_disconnect(client->context);
}

void redis_link_close(redis_link *link, const char *problem)
{
    if (link->state == REDIS_LINK_DOWN)
        return;
    redis_client *client = link->client;
    redis_link_blame(link, &link->trouble, problem);
    redis_transport_close(&link->transport, link->in_flight != NULL && !client->closing);
    redis_request_finish_all(client, &link->unacknowledged, REDIS_UNREPLICATED, &link->trouble);
    abandon_in_flight(link);
    if (link->reader != NULL)
        redisReaderFree(link->reader);
    link->reader = NULL;
    link->bytes_written += link->out.size - link->out_written;
    link->out_written = 0;
    redis_wire_clear(&link->out, 0);
    memset(link->known_scripts, 0, sizeof link->known_scripts);
    link->awaiting_replica = link->retiring = false;
    if (link->state == REDIS_LINK_READY && link->job != REDIS_LINK_SCOUT)
        client->links_lost++;
    if (link->state == REDIS_LINK_READY && link->job == REDIS_LINK_COMMANDS)
        redis_announce(client, deliver_disconnect, client, REDIS_NOT_RUN, NULL);
    link->state = REDIS_LINK_DOWN;
    if (link->job == REDIS_LINK_SUBSCRIBER)
        redis_subscriber_closed(client);
    redis_chores_by(client, client->now);
}

void redis_link_fail(redis_link *link, redis_fault fault, const char *problem)
{
    redis_client *client = link->client;
    redis_link_close(link, problem);
    int64_t delay_ms = (int64_t)FIRST_RETRY_MS << clock_earlier(link->failures++, 16);
    int64_t slowest_ms =
        link->job == REDIS_LINK_SUBSCRIBER ? SLOWEST_SUBSCRIBER_RETRY_MS : SLOWEST_RETRY_MS;
    link->retry_at = client->now + clock_earlier(delay_ms, slowest_ms) * NS_PER_MS;
    if (link->job == REDIS_LINK_SCOUT) {
        redis_scout_failed(client, fault);
        return;
    }
    if (fault == REDIS_FAULT_DENIED)
        redis_request_finish_all(client, &link->waiting, REDIS_DENIED, &link->trouble);
    else if (fault == REDIS_FAULT_BROKEN && client->opening && client->shape != REDIS_SENTINEL)
        redis_request_finish_all(client, &link->waiting, REDIS_NOT_RUN, &link->trouble);
    redis_scout_soon(client);
}

/* True after DONE. */
static bool check(redis_link *link, redis_io result, const cause *why)
{
    if (result == REDIS_IO_FAILED || result == REDIS_IO_DENIED)
        redis_link_fail(link, result == REDIS_IO_DENIED ? REDIS_FAULT_DENIED : REDIS_FAULT_BROKEN,
                        why->text);
    return result == REDIS_IO_DONE;
}

/* ---- Opening ---- */

static void become_ready_if_greeted(redis_link *link)
{
    if (link->state != REDIS_LINK_GREETING || link->in_flight != NULL)
        return;
    redis_client *client = link->client;
    link->state = REDIS_LINK_READY;
    if (link->job == REDIS_LINK_SCOUT)
        return;
    link->failures = 0;
    if (link->job == REDIS_LINK_COMMANDS)
        client->subscriber.link.retry_at = 0;
    if (client->reconnects < client->links_lost)
        client->reconnects++;
}

static void continue_opening(redis_link *link)
{
    cause why;
    link->quiet_since = link->client->now;
    redis_watch_link(link);
    if (!check(link, redis_transport_open(&link->transport, &why), &why))
        return;
    link->reader = redisReaderCreate();
    if (link->reader == NULL) {
        redis_link_fail(link, REDIS_FAULT_BROKEN, "out of memory");
        return;
    }
    link->state = REDIS_LINK_GREETING;
    redis_greet(link);
    become_ready_if_greeted(link);
}

void redis_link_connect(redis_link *link, const redis_endpoint *endpoint)
{
    if (link->client->now < link->retry_at) {
        redis_chores_by(link->client, link->retry_at);
        return;
    }
    link->transport.endpoint = *endpoint;
    link->state = REDIS_LINK_OPENING;
    continue_opening(link);
}

/* ---- Reading ---- */

static void take_reply(redis_link *link, redisReply *reply)
{
    if (link->job == REDIS_LINK_SUBSCRIBER && redis_is_message(reply)) {
        redis_subscriber_message(link->client, reply);
        return;
    }
    redis_request *request = link->in_flight;
    if (request == NULL) {
        if (!redis_greeting_refused(link, reply))
            redis_link_fail(link, REDIS_FAULT_BROKEN, "it sent a reply to no command");
        freeReplyObject(reply);
        return;
    }
    DL_DELETE(link->in_flight, request);
    if (request->step == NULL) {
        redis_route_reply(link, request, reply);
        return;
    }
    request->step(link, reply, request->context);
    freeReplyObject(reply);
    redis_request_recycle(link->client, request);
    become_ready_if_greeted(link);
}

static void parse(redis_link *link, const char *data, size_t size)
{
    int status = redisReaderFeed(link->reader, data, size);
    while (status == REDIS_OK && link->state != REDIS_LINK_DOWN) {
        void *reply = NULL;
        status = redisReaderGetReply(link->reader, &reply);
        if (reply == NULL)
            break;
        take_reply(link, reply);
    }
    if (status != REDIS_OK) {
        cause why;
        cause_set(&why, "its answer is not Redis's protocol (%s)", link->reader->errstr);
        redis_link_fail(link, REDIS_FAULT_BROKEN, why.text);
    }
}

void redis_link_serve(redis_link *link)
{
    if (link->state == REDIS_LINK_OPENING) {
        continue_opening(link);
        return;
    }
    char data[READ_SIZE];
    size_t size = sizeof data;
    for (int i = 0; i < READS_IN_A_ROW && size == sizeof data && link->state != REDIS_LINK_DOWN;
         i++) {
        cause why;
        if (!check(link, redis_transport_read(&link->transport, data, &size, &why), &why))
            return;
        link->quiet_since = link->client->now;
        parse(link, data, size);
    }
}

/* ---- Writing ---- */

/* For the command that was just added to link->out. */
static void expect_reply(redis_link *link, redis_request *request)
{
    if (link->in_flight == NULL) {
        link->quiet_since = link->client->now;
        redis_watch_link(link);
    }
    request->end = link->bytes_written + (link->out.size - link->out_written);
    DL_APPEND(link->in_flight, request);
}

void redis_link_ignore(redis_link *link, const redisReply *reply, void *context)
{
    (void)link, (void)reply, (void)context;
}

void redis_link_ask(redis_link *link, redis_step *step, void *context, const redis_arg *words,
                    size_t count)
{
    redis_request *request = redis_request_new(link->client);
    if (request == NULL) {
        link->out.failed = true;
        return;
    }
    request->step = step != NULL ? step : redis_link_ignore;
    request->context = context;
    redis_wire_command(&link->out, count);
    redis_wire_words(&link->out, words, count);
    expect_reply(link, request);
}

/* A connection's first use of a script sends its source, so NOSCRIPT (which costs a round trip,
 * and can change the order of commands) is left for servers that lose scripts while running. */
static bool is_first_use(redis_link *link, const redis_script *script)
{
    for (size_t i = 0; i < REDIS_KNOWN_SCRIPTS; i++) {
        if (link->known_scripts[i] == script)
            return false;
        if (link->known_scripts[i] == NULL) {
            link->known_scripts[i] = script;
            return true;
        }
    }
    return false;
}

static void encode(redis_link *link, redis_request *request)
{
    if (request->kind == REDIS_REPLICATED)
        redis_refresh_role(link);
    if (request->ask_first != NULL)
        REDIS_LINK_ASK(link, NULL, NULL, redis_text("ASKING"));
    redis_wire_command(&link->out, request->word_count);
    const redis_script *script = request->script;
    if (script != NULL) {
        bool whole = is_first_use(link, script) || request->with_source;
        redis_arg call[] = {whole ? redis_text("EVAL") : redis_text("EVALSHA"),
                            whole ? script->source
                                  : (redis_arg){script->sha, sizeof script->sha - 1}};
        redis_wire_words(&link->out, call, 2);
    }
    redis_wire_bytes(&link->out, request->words.data, request->words.size);
    expect_reply(link, request);
}

/* Commands stay in `waiting` until Redis can take them, since only there can they still expire
 * with certainty. Expired ones are left for the chores, which are due. */
static void fill(redis_link *link)
{
    if (link->state != REDIS_LINK_READY || link->awaiting_replica)
        return;
    redis_request *request, *next;
    DL_FOREACH_SAFE (link->waiting, request, next) {
        if (link->out.size >= WRITE_SIZE || link->retiring)
            break;
        if (request->deadline <= link->client->now)
            continue;
        DL_DELETE(link->waiting, request);
        if (request->word_count == 0) /* redis_open() waits for a connection this way */
            redis_request_finish(link->client, request, REDIS_REPLIED, NULL);
        else if (!redis_hold_back(link->client, request))
            encode(link, request);
    }
    if (link->unacknowledged != NULL)
        redis_ask_for_acknowledgement(link);
}

static void write_out(redis_link *link)
{
    for (;;) {
        if (link->out_written == link->out.size && !link->out.failed) {
            link->out_written = 0;
            redis_wire_clear(&link->out, 2 * (size_t)WRITE_SIZE);
            fill(link);
        }
        if (link->out.failed) {
            redis_link_fail(link, REDIS_FAULT_BROKEN, "out of memory");
            return;
        }
        size_t size = link->out.size - link->out_written;
        if (size == 0)
            return;
        cause why;
        const char *data = link->out.data + link->out_written;
        if (!check(link, redis_transport_write(&link->transport, data, &size, &why), &why))
            return;
        link->out_written += size;
        link->bytes_written += size;
    }
}

void redis_link_pump(redis_link *link)
{
    if (link->retiring && link->in_flight == NULL && link->unacknowledged == NULL)
        redis_link_fail(link, REDIS_FAULT_BROKEN, "it is a replica, not a primary");
    if (link->state == REDIS_LINK_DOWN && link->waiting != NULL &&
        link->node->endpoint.host[0] != '\0')
        redis_link_connect(link, &link->node->endpoint);
    if (link->state >= REDIS_LINK_GREETING)
        write_out(link);
}
