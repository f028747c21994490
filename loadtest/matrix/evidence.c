#include "loadtest/matrix/evidence.h"

bool evidence_add(evidence *seen, matrix_event event)
{
    if (seen->event_count == MOST_EVENTS)
        return false;
    size_t place = seen->event_count++;
    for (; place > 0 && seen->events[place - 1].at > event.at; place--)
        seen->events[place] = seen->events[place - 1];
    seen->events[place] = event;
    return true;
}

const matrix_event *evidence_find(const evidence *seen, event_kind kind, buyer_id buyer)
{
    for (size_t i = 0; i < seen->event_count; i++) {
        if (seen->events[i].kind == kind && seen->events[i].buyer == buyer)
            return &seen->events[i];
    }
    return NULL;
}

const char *event_name(event_kind kind)
{
    static const char *const names[EVENT_KINDS] = {
        [EVENT_ORDERED] = "ordered",
        [EVENT_ANSWERED] = "answered",
        [EVENT_WAITING] = "waiting",
        [EVENT_LOCKED] = "locked",
        [EVENT_REENTERED] = "reentered",
        [EVENT_READ] = "read",
        [EVENT_SOLD_OUT] = "sold-out",
        [EVENT_REFUSED] = "refused",
        [EVENT_WROTE] = "wrote",
        [EVENT_RELEASING] = "releasing",
        [EVENT_GAP] = "gap",
        [EVENT_RELEASED] = "released",
        [EVENT_RENEWED] = "renewed",
        [EVENT_LOST] = "lost",
        [EVENT_LAPSED] = "lapsed",
        [EVENT_REMOVED] = "removed",
        [EVENT_STALLED] = "stalled",
        [EVENT_FROZEN] = "frozen",
        [EVENT_KILLED] = "killed",
        [EVENT_RESUMED] = "resumed",
        [EVENT_REDIS_RESTARTED] = "redis-restarted",
    };
    return names[kind];
}
