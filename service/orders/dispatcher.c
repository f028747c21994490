#include "service/orders/dispatcher.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/clock.h"
#include "service/log.h"
#include "service/orders/place.h"
#include "service/orders/waitlist.h"
#include "service/stage.h"

enum {
    /* While changes wait: how soon to notice a client that hung up. */
    LOOK_AGAIN_MS = 100,
    HOLDS_A_CALL = 256
};

struct dispatcher {
    desk *shop;
    pthread_t thread;
    waitlist list; /* the thread's own */
    atomic_bool serving;

    pthread_mutex_t mutex; /* for the rest */
    pthread_cond_t woken;
    operation *inbox;
    bool has_news;
    bool stopping;
    bool asleep; /* others may then read the list */
};

static void wake(dispatcher *self, operation *arrival, bool stop)
{
    pthread_mutex_lock(&self->mutex);
    if (arrival != NULL)
        DL_APPEND(self->inbox, arrival);
    self->stopping |= stop;
    /* The grant that such an arrival needs will wake the thread anyway. */
    bool can_wait = arrival != NULL && self->asleep && waitlist_awaits_all(&self->list, arrival);
    bool must_wake = self->asleep && !self->has_news && !can_wait;
    self->has_news |= !can_wait;
    pthread_mutex_unlock(&self->mutex);
    if (must_wake)
        pthread_cond_signal(&self->woken);
}

static void on_lock_change(void *context)
{
    wake(context, NULL, false);
}

/* Returns false when it is time to stop. */
static bool await_news(dispatcher *self, int64_t until)
{
    pthread_mutex_lock(&self->mutex);
    self->asleep = true;
    while (!self->has_news && !(self->stopping && self->list.items == NULL) && clock_now() < until)
        clock_wait(&self->woken, &self->mutex, until);
    self->asleep = false;
    operation *arrivals = self->inbox;
    bool stop = self->stopping && arrivals == NULL && self->list.items == NULL;
    self->inbox = NULL;
    self->has_news = false;
    pthread_mutex_unlock(&self->mutex);

    operation *op, *next;
    DL_FOREACH_SAFE (arrivals, op, next) {
        if (!waitlist_add(&self->list, op))
            desk_refuse(self->shop, op, OUTCOME_OVERLOADED, "out of memory");
    }
    return !stop;
}

static void poll_locks(dispatcher *self, int64_t now)
{
    for (waiting_item *item = self->list.items; item != NULL; item = item->hh.next) {
        if (item->state == ITEM_UNASKED)
            continue;
        lockcore_status status = guard_poll(&item->hold);
        if (status == LOCKCORE_BUSY && item->state != ITEM_BLOCKED)
            stage_note("waiting", STAGE_NO_DETAIL);
        if (status == LOCKCORE_LOST)
            guard_release(self->shop->guard, &(guard_hold *){&item->hold}, 1);
        waitlist_report(item,
                        status == LOCKCORE_OK        ? ITEM_HELD
                        : status == LOCKCORE_PENDING ? ITEM_ASKED
                        : status == LOCKCORE_LOST    ? ITEM_UNASKED
                                                     : ITEM_BLOCKED,
                        now);
    }
}

static void refuse(dispatcher *self, waiter *late)
{
    operation *op = late->op;
    bool abandoned = atomic_load(&op->abandoned);
    op->outcome = OUTCOME_OVERLOADED;
    cause_set(&op->why,
              abandoned ? "the client hung up" : "its turn did not come within --wait-ms");
    for (size_t i = 0; i < late->item_count && !abandoned; i++) {
        const waiting_item *item = late->items[i];
        if (item->state != ITEM_UNASKED && guard_still_waits(&item->hold, &op->why))
            op->outcome = OUTCOME_LOCK_TROUBLE;
    }
    waitlist_remove(&self->list, late);
    desk_answer(self->shop, op);
}

static void refuse_the_late(dispatcher *self)
{
    waiter *each, *next;
    DL_FOREACH_SAFE (self->list.waiters, each, next) {
        if (each->plan == WAITER_GAVE_UP)
            refuse(self, each);
    }
}

static void release_unneeded(dispatcher *self)
{
    guard_hold *holds[HOLDS_A_CALL];
    size_t count = 0;
    for (waiting_item *item = self->list.items; item != NULL; item = item->hh.next) {
        bool needed = item->state == ITEM_HELD ? item->in_batch || item->keep : item->wanted;
        if (item->state == ITEM_UNASKED || needed)
            continue;
        item->state = ITEM_UNASKED;
        holds[count++] = &item->hold;
        if (count == HOLDS_A_CALL) {
            guard_release(self->shop->guard, holds, count);
            count = 0;
        }
    }
    guard_release(self->shop->guard, holds, count);
}

static void request_wanted(dispatcher *self)
{
    for (waiting_item *item = self->list.items; item != NULL;) {
        waiting_item *asked[HOLDS_A_CALL];
        guard_hold *holds[HOLDS_A_CALL];
        size_t count = 0;
        for (; item != NULL && count < HOLDS_A_CALL; item = item->hh.next) {
            if (item->state == ITEM_UNASKED && item->wanted) {
                asked[count] = item;
                holds[count++] = &item->hold;
            }
        }
        cause why;
        if (count > 0 &&
            !guard_request(self->shop->guard, holds, count, on_lock_change, self, &why)) {
            log_warning("cannot ask for locks: %s", why.text);
            return;
        }
        for (size_t i = 0; i < count; i++)
            asked[i]->state = ITEM_ASKED;
    }
}

static bool place_under_holds(dispatcher *self, batch *work)
{
    guard_hold **holds = calloc(work->view.row_count, sizeof *holds);
    bool *keep = calloc(work->view.row_count, sizeof *keep);
    bool placed = holds != NULL && keep != NULL;
    if (placed) {
        for (size_t i = 0; i < work->view.row_count; i++) {
            waiting_item *item = waitlist_find(&self->list, work->view.rows[i].sku);
            holds[i] = &item->hold;
            keep[i] = item->keep;
            if (!item->keep)
                item->state = ITEM_UNASKED;
        }
        atomic_store(&self->serving, true);
        place_batch(self->shop, work, holds, keep);
        atomic_store(&self->serving, false);
    }
    free(keep);
    free(holds);
    return placed;
}

static void serve_batch(dispatcher *self)
{
    operation **ops = calloc(self->list.batch_size, sizeof *ops);
    size_t count = 0;
    waiter *each, *next;
    DL_FOREACH (self->list.waiters, each) {
        if (ops != NULL && each->plan == WAITER_IN_BATCH)
            ops[count++] = each->op;
    }
    batch work = {0};
    bool placed = count > 0 && batch_init(&work, ops, count) && place_under_holds(self, &work);

    const verdict *decided = work.verdicts;
    DL_FOREACH_SAFE (self->list.waiters, each, next) {
        if (each->plan != WAITER_IN_BATCH || (placed && (decided++)->again))
            continue;
        operation *op = each->op;
        waitlist_remove(&self->list, each);
        if (placed)
            desk_answer(self->shop, op);
        else
            desk_refuse(self->shop, op, OUTCOME_OVERLOADED, "out of memory");
    }
    batch_clear(&work);
    free(ops);
}

static void *dispatch(void *argument)
{
    dispatcher *self = argument;
    int64_t until = CLOCK_NEVER;
    while (await_news(self, until)) {
        int64_t now = clock_now();
        poll_locks(self, now);
        until = waitlist_plan(&self->list, now);
        refuse_the_late(self);
        release_unneeded(self);
        /* Before the batch, so that the next grants arrive while it commits. */
        request_wanted(self);
        if (self->list.batch_size > 0) {
            serve_batch(self);
            until = now;
        } else if (self->list.waiters != NULL) {
            until = clock_earlier(until, now + LOOK_AGAIN_MS * NS_PER_MS);
        }
        waitlist_tidy(&self->list);
    }
    return NULL;
}

dispatcher *dispatcher_open(desk *shop)
{
    dispatcher *self = calloc(1, sizeof *self);
    if (self == NULL)
        return NULL;
    self->shop = shop;
    self->list.batch_limit = (size_t)shop->settings->batch;
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->woken, NULL);
    if (pthread_create(&self->thread, NULL, dispatch, self) == 0)
        return self;
    dispatcher_free(self);
    return NULL;
}

void dispatcher_submit(dispatcher *self, operation *op)
{
    if (atomic_load_explicit(&self->serving, memory_order_relaxed))
        stage_note("waiting", STAGE_NO_DETAIL);
    wake(self, op, false);
}

void dispatcher_stop(dispatcher *self)
{
    if (self == NULL)
        return;
    wake(self, NULL, true);
    pthread_join(self->thread, NULL);
}

void dispatcher_free(dispatcher *self)
{
    if (self == NULL)
        return;
    pthread_cond_destroy(&self->woken);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}
