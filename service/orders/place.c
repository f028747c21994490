#include "service/orders/place.h"

#include <stdlib.h>

#include "common/clock.h"
#include "service/log.h"
#include "service/stage.h"

static void try_all_again(batch *work)
{
    for (size_t i = 0; i < work->count; i++)
        work->verdicts[i].again = work->verdicts[i].op->outcome == OUTCOME_STORE_TROUBLE ||
                                  work->verdicts[i].op->outcome == OUTCOME_LOCK_TROUBLE;
}

static store_status write_stock(desk *shop, batch *work, int64_t deadline, cause *why)
{
    store_status status = store_write(shop->store, &work->commit, deadline, why);
    if (status == STORE_OK) {
        stage_point("wrote", work->commit.changes[0].after.available);
    } else if (status == STORE_STALE || status == STORE_RACED) {
        stage_note("refused", STAGE_NO_DETAIL);
        cause_set(why, "the stock kept changing between the read and the write");
    }
    if (status == STORE_STALE && work->commit.rule == STORE_FENCED) {
        log_warning("the fence refused a write made from an outdated read");
        pthread_mutex_lock(&shop->mutex);
        shop->counts.fence_refusals++;
        pthread_mutex_unlock(&shop->mutex);
    }
    return status;
}

/* The read is outside the write's transaction, and nothing asks whether the lock still holds:
 * between the two, only the guard protects the stock, and at the write only the fence. */
static void read_check_write(desk *shop, batch *work)
{
    cause why;
    int64_t deadline = desk_store_deadline(shop, work->deadline);
    store_status status = store_read(shop->store, &work->view, deadline, &why);
    if (status != STORE_OK) {
        work->view.lookup_count = 0; /* nothing to free */
        batch_fail(work, OUTCOME_STORE_TROUBLE, &why);
    } else {
        stage_point("read", work->view.rows[0].available);
        batch_decide(work, shop->mode->rule);
        if (work->commit.change_count > 0) {
            if (shop->settings->work_ms > 0)
                clock_sleep_ms(shop->settings->work_ms);
            deadline = desk_store_deadline(shop, work->deadline);
            status = write_stock(shop, work, deadline, &why);
        } else if (work->verdicts[0].outcome == OUTCOME_OUT_OF_STOCK) {
            stage_note("sold-out", STAGE_NO_DETAIL);
        }
        batch_settle(work, status, &why);
    }
    /* The store ran out of the oldest operation's time, not of everyone's. */
    if (status == STORE_UNAVAILABLE && clock_now() >= deadline)
        try_all_again(work);
}

static void deduct_stock(desk *shop, batch *work)
{
    size_t count = guard_may_reenter(shop->guard) ? work->view.row_count : 0;
    guard_hold *storage = calloc(work->view.row_count, sizeof *storage);
    guard_hold **inner = calloc(work->view.row_count, sizeof *inner);
    cause why = {"out of memory"};
    if (storage == NULL || inner == NULL) {
        batch_fail(work, OUTCOME_OVERLOADED, &why);
        goto free_holds;
    }
    for (size_t i = 0; i < count; i++) {
        storage[i].sku = work->view.rows[i].sku;
        inner[i] = &storage[i];
    }

    if (!guard_acquire(shop->guard, inner, count, work->deadline, &why)) {
        batch_fail(work, OUTCOME_LOCK_TROUBLE, &why);
        if (guard_can_request(shop->guard)) /* the outer hold was lost */
            try_all_again(work);
        goto free_holds;
    }
    stage_point("reentered", STAGE_NO_DETAIL);
    read_check_write(shop, work);
    guard_release(shop->guard, inner, count);

free_holds:
    free(inner);
    free(storage);
}

/* Ids made this late reach the store nearly in order, so that its index only grows at the end. */
static void stamp_orders(batch *work, guard_hold *const *holds)
{
    for (size_t i = 0; i < work->count; i++) {
        operation *op = work->verdicts[i].op;
        if (op->kind != OPERATION_ORDER)
            continue;
        op->order.id = order_id_make();
        op->order.token = guard_token(holds[batch_row_of(work, op->order.lines[0].sku)]);
    }
}

static void record_times(desk *shop, const batch *work, int64_t locked_at, int64_t released_at)
{
    pthread_mutex_lock(&shop->mutex);
    for (size_t i = 0; i < work->count; i++)
        histogram_add(&shop->counts.lock_wait, duration_bounds,
                      locked_at - work->verdicts[i].op->submitted_at);
    histogram_add(&shop->counts.lock_hold, duration_bounds, released_at - locked_at);
    histogram_add(&shop->counts.batch_size, batch_size_bounds, (int64_t)work->count);
    pthread_mutex_unlock(&shop->mutex);
}

void place_batch(desk *shop, batch *work, guard_hold **holds, const bool *keep)
{
    int64_t locked_at = clock_now();
    stage_point("locked", (int64_t)guard_token(holds[0]));
    stamp_orders(work, holds);

    deduct_stock(shop, work);

    stage_point("releasing", STAGE_NO_DETAIL);
    size_t ending = 0;
    for (size_t i = 0; i < work->view.row_count; i++)
        if (keep == NULL || !keep[i])
            holds[ending++] = holds[i];
    guard_release(shop->guard, holds, ending);
    stage_point("released", STAGE_NO_DETAIL);

    int64_t now = clock_now();
    record_times(shop, work, locked_at, now);
    for (size_t i = 0; i < work->count; i++)
        work->verdicts[i].again &= now < work->verdicts[i].op->deadline;
}
