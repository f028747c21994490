/* One acquisition's dealings with Redis.
 *
 *   ASKING --> HOLDING --> LOST
 *      |          |          |
 *      +----------+----------+--> LEAVING --> GONE
 *
 * Whatever fails is sent again under the same id, which the script recognises. */
#include <stdlib.h>

#include "lockcore/lock/state.h"

/* Half of the script's OFFER_MS, so that a waiter that misses a push still gets its turn. */
#define SAFETY_POLL (250 * NS_PER_MS)
#define POLL_WITHOUT_PUSH (25 * NS_PER_MS)

static void set_alarm(lc_claim *claim, int64_t due)
{
    lc_agenda_set(&claim->line->client->agenda, &claim->alarm, due);
}

static void become(lc_claim *claim, lc_claim_state state)
{
    lc_outbox_remove(claim);
    set_alarm(claim, CLOCK_NEVER);
    claim->state = state;
}

static void drop(lc_claim *claim)
{
    if (--claim->users > 0)
        return;
    lc_line *line = claim->line;
    lockcore_client *client = line->client;
    free(claim);
    lc_line_drop(line);
    if (--client->claim_count == 0 && client->closing)
        redis_raise(client->redis, &client->all_gone);
}

/* The caller drops it, unless it was gone already (false). */
static bool retire(lc_claim *claim)
{
    if (claim->state == LC_CLAIM_GONE)
        return false;
    become(claim, LC_CLAIM_GONE);
    if (claim->line->former == claim)
        claim->line->former = NULL;
    return true;
}

void lc_claim_forget(lc_claim *claim)
{
    if (retire(claim))
        drop(claim);
}

lc_claim *lc_claim_start(lc_line *line)
{
    lockcore_client *client = line->client;
    if (!lc_agenda_reserve(&client->agenda, client->claim_count + 1))
        return NULL;
    lc_claim *claim = malloc(sizeof *claim);
    if (claim == NULL)
        return NULL;
    *claim = (lc_claim){.line = line, .users = 1, .serial = ++client->last_serial};
    client->claim_count++;
    line->users++;
    lc_outbox_add(claim);
    return claim;
}

int64_t lc_claim_start_hold(lc_claim *claim, int64_t now)
{
    lc_lease_start_hold(&claim->lease, &claim->line->client->terms, now);
    set_alarm(claim, lc_lease_due(&claim->lease));
    return lc_lease_end(&claim->lease);
}

void lc_claim_lose(lc_claim *claim)
{
    become(claim, LC_CLAIM_LOST);
}

void lc_claim_leave(lc_claim *claim, int64_t now)
{
    if (!claim->left_a_trace) {
        lc_claim_forget(claim);
        return;
    }
    become(claim, LC_CLAIM_LEAVING);
    claim->give_up_at = now + claim->line->client->terms.length;
    claim->line->former = claim;
    /* A release must not pass the ask that it undoes. */
    if (!claim->awaits_answer)
        lc_outbox_add(claim);
}

void lc_claim_refresh(lc_claim *claim)
{
    claim->trusts_push = false;
    if (claim->awaits_answer)
        claim->prompted = true;
    else
        lc_outbox_add(claim);
}

void lc_claim_due(lc_claim *claim, int64_t now)
{
    if (claim->state == LC_CLAIM_HOLDING) {
        lc_lease_verdict verdict = lc_lease_step(&claim->lease, now);
        if (verdict == LC_LEASE_OVER) {
            lc_line_lose(claim->line);
            return;
        }
        if (verdict == LC_LEASE_RENEW)
            lc_outbox_add(claim);
        set_alarm(claim, lc_lease_due(&claim->lease));
    } else if (claim->state == LC_CLAIM_LEAVING && now >= claim->give_up_at) {
        lc_claim_forget(claim);
    } else {
        lc_outbox_add(claim);
    }
}

/* Redis made this grant after it received the last ask, so the lease counts from that. */
static void take_grant(lc_claim *claim, uint64_t number, int64_t now)
{
    if (!lc_lease_begin(&claim->lease, &claim->line->client->terms, claim->asked_at, now)) {
        lc_outbox_add(claim);
        return;
    }
    become(claim, LC_CLAIM_HOLDING);
    claim->number = number;
    lc_line_granted(claim->line, now);
}

void lc_claim_pushed(lc_claim *claim, uint64_t number, int64_t now)
{
    if (claim->awaits_answer) {
        claim->prompted = true;
        claim->pushed_number = number;
    } else if (number != 0 && claim->trusts_push) {
        take_grant(claim, number, now);
    } else {
        lc_outbox_add(claim);
    }
}

static lc_step next_ask(lc_claim *claim, int64_t now, lc_errand *errand)
{
    lc_line *line = claim->line;
    lc_step step = {claim->asks == 0 ? LC_JOIN : LC_ASK_AGAIN, lc_line_key(line), claim->serial, 0};
    if (line->waiting->patience == LC_WAITS_ONE_TRY && line->waiting->next == NULL)
        step.verb = LC_TRY;

    /* Until Redis confirms the former claim's release, it could be in this one's way. */
    lc_claim *former = line->former;
    if (former != NULL)
        step.detail = former->serial;
    if (former != NULL && former->lane != NULL) {
        lc_outbox_remove(former);
        set_alarm(former, now + LC_RETRY_PAUSE);
        former->users++;
        errand->passenger = former;
    }

    set_alarm(claim, CLOCK_NEVER);
    claim->asks++;
    claim->asked_at = now;
    claim->awaits_answer = claim->left_a_trace = true;
    claim->trusts_push = claim->prompted = false;
    claim->pushed_number = 0;
    return step;
}

lc_step lc_claim_next_step(lc_claim *claim, int64_t now, lc_errand *errand)
{
    lc_step step = {LC_RELEASE, lc_line_key(claim->line), claim->serial, 0};
    *errand = (lc_errand){.claim = claim};
    if (claim->state == LC_CLAIM_ASKING) {
        step = next_ask(claim, now, errand);
    } else if (claim->state == LC_CLAIM_HOLDING) {
        step.verb = claim->line->client->terms.renews ? LC_RENEW : LC_CHECK;
        step.detail = claim->number;
    }
    errand->verb = step.verb;
    claim->users++;
    return step;
}

static void stand_in_line(lc_claim *claim, lc_verb verb, const lc_answer *answer, int64_t now)
{
    lockcore_client *client = claim->line->client;
    int64_t pause = client->hears_pushes ? SAFETY_POLL : POLL_WITHOUT_PUSH;
    pause = clock_earlier(pause, client->terms.length / 3);
    pause = clock_earlier(pause, answer->busy_ms * NS_PER_MS);
    /* A try has not joined the line, so whoever came to wait behind it must ask for themselves. */
    set_alarm(claim, verb == LC_TRY ? now : now + pause);
    claim->left_a_trace = verb != LC_TRY || claim->asks > 1;
    claim->trusts_push =
        verb == LC_JOIN && (client->options.no_replica_wait || !answer->has_replicas);
    if (claim->prompted)
        lc_claim_pushed(claim, claim->pushed_number, now);
    if (claim->state == LC_CLAIM_ASKING)
        lc_line_not_yet(claim->line, LOCKCORE_BUSY, true);
}

/* A WAIT that is denied takes no time, so the next claim pauses before it asks. */
static void undo_grant(lc_line *line, lockcore_status standing, int64_t now)
{
    lc_line_start_over(line, standing);
    if (standing == LOCKCORE_DENIED && line->claim != NULL) {
        lc_outbox_remove(line->claim);
        set_alarm(line->claim, now + SAFETY_POLL);
    }
}

static void ask_answered(lc_claim *claim, lc_verb verb, const lc_answer *answer, int64_t now)
{
    claim->awaits_answer = false;
    if (claim->state == LC_CLAIM_LEAVING) {
        lc_outbox_add(claim);
    } else if (answer->status == LOCKCORE_OK) {
        take_grant(claim, answer->number, now);
    } else if (answer->status == LOCKCORE_BUSY) {
        stand_in_line(claim, verb, answer, now);
    } else if (answer->unreplicated) {
        undo_grant(claim->line, answer->status, now);
    } else {
        bool denied = answer->status == LOCKCORE_DENIED;
        set_alarm(claim, now + (denied ? SAFETY_POLL : LC_RETRY_PAUSE));
        lc_line_not_yet(claim->line, answer->status, denied || answer->refused);
    }
}

static void renewal_answered(lc_claim *claim, const lc_answer *answer, int64_t sent_at, int64_t now)
{
    const lc_terms *terms = &claim->line->client->terms;
    if (answer->status == LOCKCORE_BUSY || now >= lc_lease_end(&claim->lease)) {
        lc_line_lose(claim->line);
        return;
    }
    if (answer->status == LOCKCORE_OK)
        lc_lease_confirm(&claim->lease, terms, sent_at, now);
    else
        claim->lease.renew_at = now + LC_RETRY_PAUSE;
    set_alarm(claim, lc_lease_due(&claim->lease));
    if (answer->status == LOCKCORE_OK && terms->renews)
        lc_line_renewed(claim->line);
}

/* The errand keeps the claim alive through this. */
static void release_answered(lc_claim *claim, const lc_answer *answer, int64_t now)
{
    if (claim->state != LC_CLAIM_LEAVING)
        return;
    if (answer->status == LOCKCORE_UNREACHABLE && now < claim->give_up_at)
        set_alarm(claim, now + LC_RETRY_PAUSE);
    else if (retire(claim))
        claim->users--;
}

void lc_claim_answered(const lc_errand *errand, const lc_answer *answer, int64_t sent_at,
                       int64_t now)
{
    lc_claim *claim = errand->claim;
    if (errand->passenger != NULL) {
        if (answer->status == LOCKCORE_OK || answer->status == LOCKCORE_BUSY)
            release_answered(errand->passenger, answer, now);
        drop(errand->passenger);
    }
    if (errand->verb == LC_RELEASE)
        release_answered(claim, answer, now);
    else if (errand->verb != LC_RENEW && errand->verb != LC_CHECK)
        ask_answered(claim, errand->verb, answer, now);
    else if (claim->state == LC_CLAIM_HOLDING)
        renewal_answered(claim, answer, sent_at, now);
    drop(claim);
}
