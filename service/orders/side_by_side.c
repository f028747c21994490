#include "service/orders/side_by_side.h"

#include "common/clock.h"
#include "service/orders/place.h"

/* Returns whether to try again. */
static bool try_once(desk *shop, operation *op)
{
    guard_hold storage[CART_LINES_MAX];
    guard_hold *holds[CART_LINES_MAX];
    batch work;
    bool again = false;
    if (!batch_init(&work, &op, 1)) {
        op->outcome = OUTCOME_OVERLOADED;
        cause_set(&op->why, "out of memory");
        goto clear_batch;
    }
    /* The rows are sorted, so carts cannot deadlock. */
    for (size_t i = 0; i < work.view.row_count; i++) {
        storage[i] = (guard_hold){.sku = work.view.rows[i].sku};
        holds[i] = &storage[i];
    }
    if (!guard_acquire(shop->guard, holds, work.view.row_count, op->deadline, &op->why)) {
        op->outcome = OUTCOME_LOCK_TROUBLE;
        goto clear_batch;
    }
    place_batch(shop, &work, holds, NULL);
    again = work.verdicts[0].again;

clear_batch:
    batch_clear(&work);
    return again;
}

void side_by_side_serve(desk *shop, operation *op)
{
    bool abandoned = atomic_load(&op->abandoned);
    if (abandoned || clock_now() >= op->deadline) {
        desk_refuse(shop, op, OUTCOME_OVERLOADED,
                    abandoned ? "the client hung up" : "no thread came free in time");
        return;
    }
    while (try_once(shop, op)) {
    }
    desk_answer(shop, op);
}
