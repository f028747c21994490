/* Gathers claims' steps into script calls. A quiet client sends each step at once. A busy one lets
 * steps gather while earlier calls are under way, since a call costs Redis far more than a step. */
#include <stdlib.h>

#include "lockcore/lock/state.h"

enum {
    ASKS_BEFORE_GATHERING = 4, /* under way */
    ASKS_WORTH_A_CALL = 32     /* gathering more saves little, and leaves Redis idle meanwhile */
};

typedef struct {
    lockcore_client *client;
    lc_lane *lane;
    int64_t sent_at;
    size_t count;
    lc_errand errands[];
} script_call;

void lc_outbox_add(lc_claim *claim)
{
    lockcore_client *client = claim->line->client;
    if (claim->lane != NULL)
        return;
    claim->lane = claim->state == LC_CLAIM_ASKING ? &client->asks : &client->upkeep;
    DL_APPEND(claim->lane->queue, claim);
    claim->lane->queued++;
    client->renewal_queued |= claim->state == LC_CLAIM_HOLDING;
}

void lc_outbox_remove(lc_claim *claim)
{
    if (claim->lane == NULL)
        return;
    DL_DELETE(claim->lane->queue, claim);
    claim->lane->queued--;
    claim->lane = NULL;
}

static void finish_call(script_call *call, const redis_result *result)
{
    int64_t now = clock_now();
    call->lane->under_way -= call->count;
    for (size_t i = 0; i < call->count; i++) {
        lc_answer answer = lc_read_answer(result, i, &call->client->trouble);
        /* One name that an ACL rule forbids has the whole call denied. Find out which. */
        if (result->outcome == REDIS_DENIED && call->count > 1) {
            call->errands[i].claim->travels_alone = true;
            answer.status = LOCKCORE_UNREACHABLE;
        }
        lc_claim_answered(&call->errands[i], &answer, call->sent_at, now);
    }
    free(call);
}

static void on_reply(void *context, redis_result *result)
{
    script_call *call = context;
    lockcore_client *client = call->client;
    lc_enter(client);
    finish_call(call, result);
    lc_leave(client);
}

static size_t count_fellows(const lc_claim *first, size_t most)
{
    size_t count = 1;
    for (const lc_claim *claim = first->next;
         claim != NULL && count < most && !first->travels_alone && !claim->travels_alone;
         claim = claim->next)
        count++;
    return count;
}

/* False if it could not be sent. */
static bool send_call(lockcore_client *client, lc_lane *lane, size_t count)
{
    script_call *call = malloc(sizeof *call + count * sizeof *call->errands);
    if (call == NULL)
        return false;
    *call = (script_call){client, lane, clock_now(), count};
    lc_step steps[LC_MOST_STEPS];
    for (size_t i = 0; i < count; i++) {
        lc_claim *claim = lane->queue;
        lc_outbox_remove(claim);
        steps[i] = lc_claim_next_step(claim, call->sent_at, &call->errands[i]);
    }

    /* An answer that takes longer than the lease is of no use. */
    int64_t limit = clock_earlier(client->options.timeout_ms * NS_PER_MS, client->terms.length);
    lc_words words;
    redis_command command =
        lc_command(&client->caller, steps, count, call->sent_at + limit, &words);
    if (lane == &client->asks && !client->options.no_replica_wait)
        command.kind = REDIS_REPLICATED;
    lane->under_way += count;
    if (redis_send(client->redis, &command, on_reply, call))
        return true;
    finish_call(call, &(redis_result){.outcome = REDIS_NOT_RUN, .why = {"out of memory"}});
    return false;
}

static void send_lane(lockcore_client *client, lc_lane *lane, size_t most)
{
    while (lane->queue != NULL) {
        if (!send_call(client, lane, count_fellows(lane->queue, most))) {
            redis_set_timer(client->redis, clock_now() + LC_RETRY_PAUSE);
            return;
        }
    }
}

void lc_outbox_send(lockcore_client *client)
{
    /* In a Cluster the keys of one call would have to share a slot. */
    size_t most = redis_is_cluster(client->redis) ? 1 : LC_MOST_STEPS;
    bool gathering = most > 1 && client->asks.under_way >= ASKS_BEFORE_GATHERING &&
                     client->asks.queued < ASKS_WORTH_A_CALL;
    /* Asks go first, because each takes the release of its name's former claim along. */
    if (!gathering)
        send_lane(client, &client->asks, most);
    if (!gathering || client->renewal_queued)
        send_lane(client, &client->upkeep, most);
    client->renewal_queued &= client->upkeep.queue != NULL;
}
