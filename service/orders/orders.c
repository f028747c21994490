/* Sends each operation to the threads that serve its kind. The kinds are kept apart so that a slow
 * audit cannot hold up a look-up, nor either of them an order. */
#include "service/orders/orders.h"

#include <stdlib.h>

#include "service/orders/dispatcher.h"
#include "service/orders/queries.h"
#include "service/orders/side_by_side.h"
#include "service/orders/workers.h"

enum {
    SIDE_BY_SIDE_THREADS = 256,
    LIST_THREADS = 2,
    AUDITS_WAITING = 32,
    PROBES_WAITING = 64
};

struct orders {
    desk desk;
    dispatcher *dispatcher; /* changes go here if the mode queues, */
    workers *side_by_side;  /* and here if not */
    workers *lookups;
    workers *lists;
    workers *audits;
    workers *probes;
};

static void push(orders *self, workers *pool, operation *op)
{
    if (!workers_push(pool, op))
        desk_refuse(&self->desk, op, OUTCOME_OVERLOADED, "too many such requests are waiting");
}

static void submit_change(orders *self, operation *op)
{
    if (self->dispatcher != NULL)
        dispatcher_submit(self->dispatcher, op);
    else
        push(self, self->side_by_side, op);
}

static void serve_change(void *context, operation **ops, size_t count)
{
    (void)count;
    side_by_side_serve(context, ops[0]);
}

static void serve_lookups(void *context, operation **ops, size_t count)
{
    orders *self = context;
    query_lookups(&self->desk, ops, count);
    for (size_t i = 0; i < count; i++) {
        operation *op = ops[i];
        /* Only now does a cancel know which items to lock. */
        if (op->kind == OPERATION_CANCEL && op->outcome == OUTCOME_OK && !op->order.cancelled)
            submit_change(self, op);
        else
            desk_answer(&self->desk, op);
    }
}

static void serve_query(void *context, operation **ops, size_t count)
{
    (void)count;
    query_one(context, ops[0]);
    desk_answer(context, ops[0]);
}

/* Probes that wait together share one answer, so that a silent server does not pile them up. */
static void serve_probes(void *context, operation **ops, size_t count)
{
    operation probe = {.kind = OPERATION_READINESS};
    query_one(context, &probe);
    for (size_t i = 0; i < count; i++)
        desk_refuse(context, ops[i], probe.outcome, probe.why.text);
}

static bool start_threads(orders *self)
{
    desk *shop = &self->desk;
    if (guard_can_request(shop->guard))
        self->dispatcher = dispatcher_open(shop);
    else
        self->side_by_side =
            workers_open((workers_options){serve_change, shop, SIDE_BY_SIDE_THREADS, 1, SIZE_MAX});
    self->lookups =
        workers_open((workers_options){serve_lookups, self, 1, WORKERS_GROUP_MAX, SIZE_MAX});
    self->lists = workers_open((workers_options){serve_query, shop, LIST_THREADS, 1, SIZE_MAX});
    self->audits = workers_open((workers_options){serve_query, shop, 1, 1, AUDITS_WAITING});
    self->probes =
        workers_open((workers_options){serve_probes, shop, 1, PROBES_WAITING, PROBES_WAITING});
    return (self->dispatcher || self->side_by_side) && self->lookups && self->lists &&
           self->audits && self->probes;
}

static bool open_desk(desk *shop, const config *settings, cause *why)
{
    shop->settings = settings;
    shop->mode = guard_mode_find(settings->lock);
    if (shop->mode == NULL) {
        cause_set(why, "--lock: must be one of " GUARD_MODE_NAMES);
        return false;
    }
    /* The guard first: an instance that cannot start should leave no new store behind. */
    shop->guard = guard_open(shop->mode, settings, why);
    if (shop->guard == NULL)
        return false;
    store_options options = {
        .location = settings->store,
        .shop = settings->shop,
        .ca_file = settings->ca_file,
        .safe_mode = guard_mode_is_safe(shop->mode),
        .risk_losing_orders = settings->risk_losing_orders,
    };
    if (store_open(&options, &shop->store, why) != STORE_OK) {
        shop->store = NULL;
        cause_set(why, "--store: %s", why->text);
        return false;
    }
    return true;
}

orders *orders_open(const config *settings, cause *why)
{
    cause_set(why, "out of memory or threads");
    orders *self = calloc(1, sizeof *self);
    if (self == NULL)
        return NULL;
    pthread_mutex_init(&self->desk.mutex, NULL);
    if (open_desk(&self->desk, settings, why) && start_threads(self))
        return self;
    orders_close(self);
    return NULL;
}

void orders_submit(orders *self, operation *op)
{
    if (!desk_admit(&self->desk, op))
        return;
    switch (op->kind) {
    case OPERATION_ORDER:
        operation_merge_lines(op);
        submit_change(self, op);
        break;
    case OPERATION_SET_STOCK:
    case OPERATION_ADJUST:
        submit_change(self, op);
        break;
    case OPERATION_CANCEL:
    case OPERATION_GET_STOCK:
    case OPERATION_GET_ORDER:
        push(self, self->lookups, op);
        break;
    case OPERATION_LIST_STOCK:
    case OPERATION_LIST_ORDERS:
        push(self, self->lists, op);
        break;
    case OPERATION_AUDIT:
        push(self, self->audits, op);
        break;
    case OPERATION_READINESS:
        push(self, self->probes, op);
        break;
    }
}

void orders_statistics(orders *self, statistics *out)
{
    pthread_mutex_lock(&self->desk.mutex);
    *out = self->desk.counts;
    pthread_mutex_unlock(&self->desk.mutex);
    lockcore_stats lock = guard_statistics(self->desk.guard);
    out->renewals = lock.renewals;
    out->losses = lock.losses;
    out->reentries = lock.reentries;
}

void orders_close(orders *self)
{
    workers_close(self->probes);
    workers_close(self->audits);
    workers_close(self->lists);
    workers_close(self->lookups);
    workers_close(self->side_by_side);
    dispatcher_stop(self->dispatcher);
    /* The guard may wake the dispatcher until it is closed. */
    guard_close(self->desk.guard);
    dispatcher_free(self->dispatcher);
    if (self->desk.store != NULL)
        store_close(self->desk.store);
    pthread_mutex_destroy(&self->desk.mutex);
    free(self);
}
