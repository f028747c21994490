#include "loadtest/matrix/judge.h"

#include <inttypes.h>
#include <string.h>

#include "common/clock.h"

enum {
    STATUS_SOLD = 201,
    STATUS_SOLD_OUT = 409
};

const char *cell_outcome_name(cell_outcome outcome)
{
    static const char *const names[CELL_OUTCOMES] = {
        [CELL_UNCLEAR] = "unclear",   [CELL_NOT_APPLICABLE] = "n/a",    [CELL_OK] = "ok",
        [CELL_OVERSOLD] = "oversold", [CELL_STUCK] = "stuck",           [CELL_STOLEN] = "stolen",
        [CELL_DEADLOCK] = "deadlock", [CELL_MISCOUNTED] = "miscounted",
    };
    return names[outcome];
}

bool cell_outcome_is_failure(cell_outcome outcome)
{
    return outcome >= CELL_OVERSOLD;
}

/* Without a `moment`, a failure is marked at the last event. */
static judgement ruling(const evidence *seen, cell_outcome outcome, const matrix_event *moment,
                        const char *reason)
{
    judgement result = {.outcome = outcome};
    result.wrong_event = moment != NULL ? (size_t)(moment - seen->events) : seen->event_count - 1;
    cause_set(&result.reason, "%s", reason);
    return result;
}

static bool was_served(const matrix_event *answer)
{
    return answer != NULL && (answer->detail == STATUS_SOLD || answer->detail == STATUS_SOLD_OUT);
}

static const matrix_event *first_write_too_many(const evidence *seen)
{
    int64_t writes = 0;
    for (size_t i = 0; i < seen->event_count; i++) {
        if (seen->events[i].kind == EVENT_WROTE && ++writes > seen->stock)
            return &seen->events[i];
    }
    return NULL;
}

judgement judge_sales(const evidence *seen)
{
    int64_t buyers = 0, served = 0, confirmed = 0;
    for (buyer_id buyer = BUYER_A; buyer < BUYERS; buyer++) {
        if (evidence_find(seen, EVENT_ORDERED, buyer) == NULL ||
            evidence_find(seen, EVENT_KILLED, buyer) != NULL)
            continue;
        const matrix_event *answer = evidence_find(seen, EVENT_ANSWERED, buyer);
        buyers++;
        served += was_served(answer);
        confirmed += answer != NULL && answer->detail == STATUS_SOLD;
    }
    cause books;
    cause_set(&books,
              "The shop had %" PRId64 " in stock, confirmed %" PRId64
              " order%s and recorded %" PRId64 " sold, with %" PRId64 " left.",
              seen->stock, confirmed, confirmed == 1 ? "" : "s", seen->sold, seen->available);

    if (confirmed > seen->stock || seen->sold > seen->stock)
        return ruling(seen, CELL_OVERSOLD, first_write_too_many(seen), books.text);
    if (buyers == 0 || served < buyers)
        return ruling(seen, CELL_UNCLEAR, NULL, "An order was neither placed nor sold out.");
    int64_t due = buyers < seen->stock ? buyers : seen->stock;
    bool exact = confirmed == due && seen->sold == due && seen->available == seen->stock - due;
    return ruling(seen, exact ? CELL_OK : CELL_MISCOUNTED, NULL, books.text);
}

static judgement sales_after(const evidence *seen, const char *passed)
{
    judgement result = judge_sales(seen);
    if (result.outcome == CELL_OK)
        cause_set(&result.reason, "%s %s", passed, result.reason.text);
    return result;
}

static bool watched_lock_stands(const evidence *seen)
{
    return seen->before.held && seen->after.held &&
           strcmp(seen->before.holder, seen->after.holder) == 0;
}

judgement judge_recovery(const evidence *seen)
{
    const matrix_event *answer = evidence_find(seen, EVENT_ANSWERED, BUYER_B);
    bool kept_out = !was_served(answer) && evidence_find(seen, EVENT_LOCKED, BUYER_B) == NULL;
    if (kept_out && watched_lock_stands(seen)) {
        if (seen->after.expires_at == CLOCK_NEVER)
            return ruling(seen, CELL_STUCK, answer,
                          "The dead holder's lock is still in Redis and has no expiry, so nobody "
                          "can buy the item again.");
        if (seen->after.seen_at > seen->before.expires_at + seen->lease_ms * NS_PER_MS)
            return ruling(seen, CELL_STUCK, answer,
                          "The dead holder's lock is still in Redis, long after its lease.");
    }
    return sales_after(seen, "Selling went on after the crash.");
}

judgement judge_successor(const evidence *seen)
{
    if (watched_lock_stands(seen))
        return sales_after(seen, "A's release left B's lock alone.");
    if (!seen->before.held || seen->after.seen_at >= seen->before.expires_at)
        return ruling(seen, CELL_UNCLEAR, NULL, "B had no running lease to watch.");
    return ruling(seen, CELL_STOLEN, evidence_find(seen, EVENT_REMOVED, BUYER_B),
                  "A's late release deleted B's lock. B works on unguarded, and anyone can enter.");
}

judgement judge_reentry(const evidence *seen)
{
    const matrix_event *locked = evidence_find(seen, EVENT_LOCKED, BUYER_A);
    const matrix_event *waiting = evidence_find(seen, EVENT_WAITING, BUYER_A);
    if (evidence_find(seen, EVENT_REENTERED, BUYER_A) != NULL)
        return sales_after(seen, "The holder took its lock again.");
    if (locked != NULL && waiting != NULL && waiting > locked)
        return ruling(seen, CELL_DEADLOCK, waiting,
                      "The holder waited for its own lock until the order timed out.");
    return ruling(seen, CELL_UNCLEAR, NULL, "The order never asked for its lock a second time.");
}
