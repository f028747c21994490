/* Opening and closing a client, and what its connections tell it. */
#include <stdlib.h>

#include "lockcore/lock/state.h"

#define DAY_MS INT64_C(86400000)

enum {
    DEFAULT_LEASE_MS = 10000,
    SHORTEST_LEASE_MS = 100,
    DEFAULT_TIMEOUT_MS = 2000,
    SHORTEST_SILENCE_MS = 250,
    LONGEST_REPLICA_WAIT_MS = 500
};

void lc_enter(lockcore_client *client)
{
    pthread_mutex_lock(&client->mutex);
}

bool lc_leave(lockcore_client *client)
{
    lc_outbox_send(client);
    bool in_a_hurry = client->asks.under_way > 0;
    int64_t due = lc_agenda_next(&client->agenda);
    lockcore_lock *to_wake = client->to_wake;
    lc_listener to_tell = client->to_tell;
    client->to_wake = NULL;
    client->to_tell.call = NULL;
    pthread_mutex_unlock(&client->mutex);

    while (to_wake != NULL) {
        lockcore_lock *next = to_wake->next_to_wake; /* its thread may free it once woken */
        redis_raise(client->redis, &to_wake->flag);
        to_wake = next;
    }
    if (to_tell.call != NULL)
        to_tell.call(to_tell.context);
    if (due != CLOCK_NEVER)
        redis_set_timer(client->redis, due);
    return in_a_hurry;
}

static int64_t on_timer(void *context, int64_t now)
{
    lockcore_client *client = context;
    lc_enter(client);
    for (lc_agenda_item *item; (item = lc_agenda_take(&client->agenda, now)) != NULL;)
        lc_claim_due((lc_claim *)item, now);
    int64_t next = lc_agenda_next(&client->agenda);
    lc_leave(client);
    return next;
}

static void on_push(void *context, const char *data, size_t size)
{
    lockcore_client *client = context;
    lc_push push;
    if (!lc_read_push(data, size, &push))
        return;
    lc_enter(client);
    lc_line *line = lc_line_find(client, push.key);
    lc_claim *claim = line == NULL ? NULL : line->claim;
    if (claim != NULL && claim->serial == push.serial && claim->state == LC_CLAIM_ASKING)
        lc_claim_pushed(claim, push.number, clock_now());
    lc_leave(client);
}

static void refresh_claims(lockcore_client *client, bool holds_too)
{
    for (lc_line *line = client->lines; line != NULL; line = line->hh.next) {
        if (line->claim != NULL && (holds_too || line->holder == NULL))
            lc_claim_refresh(line->claim);
    }
}

static void on_subscription(void *context, redis_subscription_state state)
{
    lockcore_client *client = context;
    lc_enter(client);
    client->hears_pushes = state == REDIS_SUBSCRIBE_OK;
    refresh_claims(client, false); /* a push may have been missed */
    lc_leave(client);
}

/* The next server may not be the same, or may have restarted. */
static void on_disconnect(void *context)
{
    lockcore_client *client = context;
    lc_enter(client);
    refresh_claims(client, true);
    lc_leave(client);
}

static lockcore_status complete_options(lockcore_options *options)
{
    if (options->lease_ms == 0)
        options->lease_ms = DEFAULT_LEASE_MS;
    if (options->timeout_ms == 0)
        options->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (options->lease_ms < SHORTEST_LEASE_MS || options->lease_ms > DAY_MS)
        return lc_fail(LOCKCORE_INVALID, "lease_ms must be from 100 to 86400000 (a day)");
    if (options->timeout_ms < 0 || options->timeout_ms > DAY_MS)
        return lc_fail(LOCKCORE_INVALID, "timeout_ms must be from 1 to 86400000 (a day)");
    if (options->max_hold_ms < 0)
        return lc_fail(LOCKCORE_INVALID, "max_hold_ms must not be negative");
    options->max_hold_ms = clock_earlier(options->max_hold_ms, DAY_MS * 365 * 100);
    return LOCKCORE_OK;
}

static lockcore_status connect_client(lockcore_client *client, const char *url)
{
    static const lockcore_status statuses[] = {[REDIS_OPEN_BAD_URL] = LOCKCORE_BAD_URL,
                                               [REDIS_OPEN_UNREACHABLE] = LOCKCORE_UNREACHABLE,
                                               [REDIS_OPEN_DENIED] = LOCKCORE_DENIED,
                                               [REDIS_OPEN_NO_MEMORY] = LOCKCORE_NO_MEMORY};
    const lockcore_options *options = &client->options;
    /* A mute connection is replaced, and a grant given up, while the lease can still be saved. */
    int64_t spare_ms = clock_earlier(options->lease_ms / 3, options->timeout_ms);
    redis_options connection = {.ca_file = options->ca_file,
                                .silence_ms = clock_later(spare_ms, SHORTEST_SILENCE_MS),
                                .replica_wait_ms =
                                    clock_earlier(spare_ms / 2 + 1, LONGEST_REPLICA_WAIT_MS),
                                .on_timer = on_timer,
                                .on_disconnect = on_disconnect,
                                .context = client};
    cause why;
    redis_open_status opened =
        redis_open(url, &connection, clock_after_ms(options->timeout_ms), &client->redis, &why);
    if (opened != REDIS_OPEN_OK)
        return lc_fail(statuses[opened], why.text);
    redis_subscription pushes = {client->caller.channel, on_push, on_subscription, client};
    if (redis_subscribe(client->redis, &pushes))
        return LOCKCORE_OK;
    redis_close(client->redis);
    return lc_fail_plainly(LOCKCORE_NO_MEMORY);
}

lockcore_status lockcore_open(const char *url, const lockcore_options *options,
                              lockcore_client **out)
{
    if (out != NULL)
        *out = NULL;
    if (url == NULL || out == NULL)
        return lc_fail(LOCKCORE_INVALID, "the URL or the place for the client is NULL");
    lockcore_options chosen = options != NULL ? *options : (lockcore_options){0};
    lockcore_status status = complete_options(&chosen);
    if (status != LOCKCORE_OK)
        return status;
    lockcore_client *client = malloc(sizeof *client);
    if (client == NULL)
        return lc_fail_plainly(LOCKCORE_NO_MEMORY);
    *client = (lockcore_client){
        .options = chosen,
        .terms = {chosen.lease_ms * NS_PER_MS, chosen.max_hold_ms * NS_PER_MS, !chosen.no_renewal},
        .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    if (lc_caller_init(&client->caller, chosen.lease_ms))
        status = connect_client(client, url);
    else
        status = lc_fail(LOCKCORE_DENIED, "the system gave no random numbers for a client id");
    if (status == LOCKCORE_OK)
        *out = client;
    else
        free(client);
    return status;
}

/* Waiters go first, so that the holder has nobody to hand over to. */
static void empty_line(lc_line *line, int64_t now)
{
    lockcore_lock **places[] = {&line->waiting, &line->holder, &line->lost};
    line->users++;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        for (lockcore_lock *lock = *places[i], *next; lock != NULL; lock = next) {
            next = lock == line->holder ? NULL : lock->next;
            lc_line_part(lock, now);
            free(lock);
        }
    }
    lc_line_drop(line);
}

/* What is left once no reply can come: claims that never got their release through. */
static void forget_claims(lockcore_client *client)
{
    while (client->upkeep.queue != NULL)
        lc_claim_forget(client->upkeep.queue);
    for (lc_agenda_item *item; (item = lc_agenda_take(&client->agenda, CLOCK_NEVER - 1)) != NULL;)
        lc_claim_forget((lc_claim *)item);
}

void lockcore_close(lockcore_client *client)
{
    if (client == NULL)
        return;
    /* A fork may have caught another thread in mid-change, so the child leaves all that alone. */
    if (redis_forked(client->redis)) {
        redis_close(client->redis);
        free(client);
        return;
    }
    lc_enter(client);
    for (lc_line *line = client->lines, *next; line != NULL; line = next) {
        next = line->hh.next;
        empty_line(line, clock_now());
    }
    bool must_wait = client->closing = client->claim_count > 0;
    lc_leave(client);
    if (must_wait)
        redis_wait(client->redis, &client->all_gone, clock_after_ms(client->options.timeout_ms));
    redis_close(client->redis);
    client->closing = false;
    forget_claims(client);
    lc_agenda_free(&client->agenda);
    pthread_mutex_destroy(&client->mutex);
    free(client);
}

void lc_call(lockcore_client *client, lc_step step, redis_result *result)
{
    lc_words words;
    redis_command command =
        lc_command(&client->caller, &step, 1, clock_after_ms(client->options.timeout_ms), &words);
    do
        redis_call(client->redis, &command, result);
    while (result->outcome == REDIS_MAYBE_RUN && clock_now() < command.deadline);
}

lockcore_status lockcore_inspect(lockcore_client *client, const char *name, lockcore_info *out)
{
    if (out == NULL)
        return lc_fail(LOCKCORE_INVALID, "the place for the answer is NULL");
    *out = (lockcore_info){0};
    lc_key key;
    lockcore_status status = lc_vet_client(client);
    if (status != LOCKCORE_OK || (status = lc_key_of(name, &key)) != LOCKCORE_OK)
        return status;
    redis_result result;
    lc_call(client, (lc_step){.verb = LC_INSPECT, .key = {key.text, key.size}}, &result);
    cause why;
    status = lc_read_info(&result, out, &why);
    redis_result_free(&result);
    return status == LOCKCORE_OK ? status : lc_fail(status, why.text);
}

lockcore_stats lockcore_statistics(lockcore_client *client)
{
    if (lc_vet_client(client) != LOCKCORE_OK)
        return (lockcore_stats){0};
    pthread_mutex_lock(&client->mutex);
    lockcore_stats stats = client->stats;
    pthread_mutex_unlock(&client->mutex);
    stats.reconnects = redis_reconnects(client->redis);
    return stats;
}
