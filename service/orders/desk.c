#include "service/orders/desk.h"

#include "common/clock.h"

enum {
    STORE_CHANCE_MS = 1000
};

bool desk_admit(desk *self, operation *op)
{
    op->submitted_at = clock_now();
    op->deadline = op->submitted_at + self->settings->wait_ms * NS_PER_MS;
    pthread_mutex_lock(&self->mutex);
    bool full = self->counts.waiting++ >= (uint64_t)self->settings->max_waiting;
    pthread_mutex_unlock(&self->mutex);

    /* A probe that is refused under load would take a working instance out of service. */
    if (!full || op->kind == OPERATION_READINESS)
        return true;
    desk_refuse(self, op, OUTCOME_OVERLOADED,
                "as many requests as --max-waiting allows are waiting");
    return false;
}

void desk_answer(desk *self, operation *op)
{
    pthread_mutex_lock(&self->mutex);
    self->counts.waiting--;
    if (op->kind == OPERATION_ORDER)
        self->counts.orders[op->outcome]++;
    pthread_mutex_unlock(&self->mutex);
    op->done(op);
}

void desk_refuse(desk *self, operation *op, operation_outcome outcome, const char *why)
{
    op->outcome = outcome;
    cause_set(&op->why, "%s", why);
    desk_answer(self, op);
}

int64_t desk_store_deadline(const desk *self, int64_t deadline)
{
    return clock_later(deadline,
                       clock_after_ms(clock_earlier(self->settings->wait_ms, STORE_CHANCE_MS)));
}
