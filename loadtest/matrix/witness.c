#include "loadtest/matrix/witness.h"

#include <string.h>

#include "common/clock.h"

void witness_record(witness *self, matrix_event event)
{
    self->overflowed |= !evidence_add(self->seen, event);
}

static order_phase phase_before(event_kind kind)
{
    if (kind == EVENT_WAITING || kind == EVENT_LOCKED)
        return ORDER_OUTSIDE;
    return kind == EVENT_GAP || kind == EVENT_RELEASED ? ORDER_LEAVING : ORDER_INSIDE;
}

/* Two orders in one instance are told apart by how far each has come. */
static buyer_id whose(const witness *self, int instance, event_kind kind)
{
    bool from_watchdog = kind == EVENT_RENEWED || kind == EVENT_LOST;
    buyer_id best = NOBODY;
    int best_fit = -1;
    for (buyer_id buyer = BUYER_A; buyer < BUYERS; buyer++) {
        const order_progress *order = &self->orders[buyer];
        if (order->phase == ORDER_UNSENT || order->instance != instance)
            continue;
        int fit = 4 * (from_watchdog || !order->stopped) +
                  2 * (order->phase == phase_before(kind)) +
                  (evidence_find(self->seen, EVENT_RELEASED, buyer) == NULL && !order->finished);
        if (fit > best_fit) {
            best = buyer;
            best_fit = fit;
        }
    }
    return best;
}

/* Every mode passes every point, also those at which it does nothing. */
static bool really_happened(const witness *self, const order_progress *order, event_kind kind)
{
    switch (kind) {
    case EVENT_LOCKED:
    case EVENT_RELEASED:
        return self->mode->kept != KEPT_NOWHERE;
    case EVENT_REENTERED:
        return self->nested;
    case EVENT_WAITING:
        return !order->waiting;
    default:
        return kind != EVENT_RELEASING;
    }
}

buyer_id witness_cue(witness *self, int instance, matrix_event event)
{
    event.buyer = whose(self, instance, event.kind);
    if (event.buyer == NOBODY)
        return NOBODY;
    order_progress *order = &self->orders[event.buyer];
    /* A release is told when it is over, by which time the next holder may be in. */
    if (event.kind == EVENT_RELEASED)
        event.at = order->passed_at;
    if (really_happened(self, order, event.kind))
        witness_record(self, event);

    if (event.kind == EVENT_WAITING) {
        order->waiting = true;
    } else if (event.kind == EVENT_LOCKED) {
        order->waiting = false;
        order->phase = ORDER_INSIDE;
    } else if (event.kind == EVENT_RELEASING) {
        order->phase = ORDER_LEAVING;
    } else if (event.kind == EVENT_RELEASED) {
        order->phase = ORDER_OUTSIDE;
        order->lock.held = false;
    }
    return event.buyer;
}

/* v1 and v2 put no owner in the value. There a successor shows by its longer lease. */
static bool is_same_hold(const order_progress *order, const sighting *now)
{
    return now->held && strcmp(now->holder, order->lock.holder) == 0 &&
           (now->expires_at == CLOCK_NEVER ||
            now->expires_at <= now->seen_at + order->lease_ms * NS_PER_MS);
}

static void record_loss(witness *self, buyer_id buyer, int64_t noticed_at)
{
    const sighting *last = &self->orders[buyer].lock;
    matrix_event loss = {.at = noticed_at, .kind = EVENT_REMOVED, .buyer = buyer};
    if (noticed_at >= last->expires_at) {
        loss.kind = EVENT_LAPSED;
        loss.at = clock_later(last->expires_at, last->seen_at);
    }
    witness_record(self, loss);
}

void witness_lock(witness *self, const sighting *now, buyer_id locker)
{
    for (buyer_id buyer = BUYER_A; buyer < BUYERS; buyer++) {
        order_progress *order = &self->orders[buyer];
        if (buyer == locker || (order->lock.held && locker == NOBODY && is_same_hold(order, now))) {
            order->lock = *now;
        } else if (order->lock.held) {
            if (order->phase != ORDER_LEAVING || order->stopped)
                record_loss(self, buyer, now->seen_at);
            order->lock.held = false;
        }
    }
}
