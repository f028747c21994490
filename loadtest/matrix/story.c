#include "loadtest/matrix/story.h"

#include <inttypes.h>

#include "common/clock.h"

_Static_assert((int)MOST_EVENTS <= (int)TIMELINE_ROWS, "every event can have a row");

/* Where there is an `after`, the event's detail stands between the two. */
static const struct {
    timeline_mark mark;
    const char *words, *after;
} phrases[EVENT_KINDS] = {
    [EVENT_ORDERED] = {MARK_STEP, "order arrives", NULL},
    [EVENT_ANSWERED] = {MARK_STEP, "answers ", ""},
    [EVENT_WAITING] = {MARK_STEP, "waits for the lock", NULL},
    [EVENT_LOCKED] = {MARK_STEP, "locks", NULL},
    [EVENT_REENTERED] = {MARK_STEP, "locks again", NULL},
    [EVENT_READ] = {MARK_READ, "reads: ", " left"},
    [EVENT_SOLD_OUT] = {MARK_STEP, "none to sell", NULL},
    [EVENT_REFUSED] = {MARK_STEP, "write refused", NULL},
    [EVENT_WROTE] = {MARK_WRITE, "writes: ", " left"},
    [EVENT_RELEASING] = {MARK_STEP, "begins to release", NULL},
    [EVENT_GAP] = {MARK_STEP, "checks the owner", NULL},
    [EVENT_RELEASED] = {MARK_STEP, "releases", NULL},
    [EVENT_RENEWED] = {MARK_RENEWAL, "renews", NULL},
    [EVENT_LOST] = {MARK_STEP, "sees the loss", NULL},
    [EVENT_LAPSED] = {MARK_STEP, "lease runs out", NULL},
    [EVENT_REMOVED] = {MARK_STEP, "lock is deleted", NULL},
    [EVENT_STALLED] = {MARK_FAULT, "stalls", NULL},
    [EVENT_FROZEN] = {MARK_FAULT, "is frozen", NULL},
    [EVENT_KILLED] = {MARK_FAULT, "is killed", NULL},
    [EVENT_RESUMED] = {MARK_STEP, "goes on", NULL},
    [EVENT_REDIS_RESTARTED] = {MARK_FAULT, "Redis restarts, empty", NULL},
};

static const char *special_words(const matrix_event *event, timeline_hold hold)
{
    if (event->kind == EVENT_ANSWERED && event->detail == 201)
        return "201 sold";
    if (event->kind == EVENT_ANSWERED && event->detail == 409)
        return "409 sold out";
    if (event->kind == EVENT_ANSWERED && event->detail == 503)
        return "503 gives up";
    if (event->kind == EVENT_RELEASED && hold == HOLD_LAPSED)
        return "releases late";
    if (event->kind == EVENT_WAITING && hold == HOLD_HELD)
        return "waits for itself";
    return NULL;
}

static void put_in_words(const matrix_event *event, timeline_row *row)
{
    const char *words = phrases[event->kind].words, *after = phrases[event->kind].after;
    const char *special =
        event->buyer == NOBODY ? NULL : special_words(event, row->holds[event->buyer]);
    if (special != NULL || after == NULL)
        snprintf(row->label, sizeof row->label, "%s", special != NULL ? special : words);
    else
        snprintf(row->label, sizeof row->label, "%s%" PRId64 "%s", words, event->detail, after);
}

static timeline_hold hold_after(const matrix_cell *cell, const matrix_event *event, buyer_id buyer,
                                timeline_hold hold)
{
    bool in_redis = cell->mode->kept >= KEPT_IN_PLAIN_KEY;
    if (event->kind == EVENT_REDIS_RESTARTED)
        return in_redis && hold == HOLD_HELD ? HOLD_LAPSED : hold;
    if (event->buyer != buyer)
        return hold;
    switch (event->kind) {
    case EVENT_LOCKED:
        return HOLD_HELD;
    case EVENT_LAPSED:
    case EVENT_REMOVED:
        return evidence_find(&cell->seen, EVENT_KILLED, buyer) != NULL ? HOLD_NONE : HOLD_LAPSED;
    case EVENT_KILLED:
        return in_redis ? hold : HOLD_NONE;
    case EVENT_RELEASED:
    case EVENT_ANSWERED:
        return HOLD_NONE;
    default:
        return hold;
    }
}

double story_ms(const evidence *seen, const matrix_event *event)
{
    return (double)(event->at - seen->events[0].at) / (double)NS_PER_MS;
}

void story_tell(const matrix_cell *cell, timeline *out)
{
    const evidence *seen = &cell->seen;
    bool shared = cell->scene->setting.one_instance;
    *out = (timeline){.lanes = {shared ? "Order A" : "Instance A"}};
    if (evidence_find(seen, EVENT_ORDERED, BUYER_B) != NULL)
        out->lanes[BUYER_B] = shared ? "Order B" : "Instance B";

    timeline_row row = {0};
    for (size_t i = 0; i < seen->event_count; i++) {
        const matrix_event *event = &seen->events[i];
        if (event->kind == EVENT_RENEWED && row.mark == MARK_RENEWAL && row.lane == event->buyer) {
            timeline_row *run = &out->rows[out->count - 1];
            snprintf(run->label, sizeof run->label, "renews %d times", ++run->repeats);
            continue;
        }
        row.ms = story_ms(seen, event);
        row.lane = event->buyer == NOBODY ? LANE_NONE : event->buyer;
        row.mark = phrases[event->kind].mark;
        row.repeats = 1;
        put_in_words(event, &row);
        bool wrong =
            cell_outcome_is_failure(cell->verdict.outcome) && i == cell->verdict.wrong_event;
        row.wrong = wrong ? cell_outcome_name(cell->verdict.outcome) : NULL;
        for (buyer_id buyer = BUYER_A; buyer < BUYERS; buyer++)
            row.holds[buyer] = hold_after(cell, event, buyer, row.holds[buyer]);
        out->rows[out->count++] = row;
    }
}

cause story_title(const matrix_cell *cell)
{
    cause title;
    cause_set(&title, "%s, under --lock %s", cell->scene->fault, cell->mode->name);
    return title;
}
