#include "service/orders/queries.h"

#include "common/clock.h"
#include "service/orders/workers.h"

enum {
    READINESS_MS = 1000,
    LATEST_READ_MS = 1000
};

void query_lookups(desk *shop, operation *const *ops, size_t count)
{
    stock_row rows[WORKERS_GROUP_MAX];
    order_lookup lookups[WORKERS_GROUP_MAX];
    store_view view = {.rows = rows, .lookups = lookups};
    for (size_t i = 0; i < count; i++) {
        if (ops[i]->kind == OPERATION_GET_STOCK)
            rows[view.row_count++] = ops[i]->item;
        else
            lookups[view.lookup_count++] = (order_lookup){.order.id = ops[i]->order.id};
    }

    /* Capped, or each group in the queue would wait its own turn for a store that is silent. */
    int64_t deadline = clock_earlier(desk_store_deadline(shop, ops[0]->deadline),
                                     ops[count - 1]->deadline + LATEST_READ_MS * NS_PER_MS);
    cause why;
    bool read = store_read(shop->store, &view, deadline, &why) == STORE_OK;

    const stock_row *row = rows;
    const order_lookup *lookup = lookups;
    for (size_t i = 0; i < count; i++) {
        operation *op = ops[i];
        if (!read) {
            op->outcome = OUTCOME_STORE_TROUBLE;
            op->why = why;
        } else if (op->kind == OPERATION_GET_STOCK) {
            op->item = *row++;
            op->outcome = op->item.version != 0 ? OUTCOME_OK : OUTCOME_NO_ITEM;
        } else {
            if (lookup->found)
                op->order = lookup->order;
            op->outcome = (lookup++)->found ? OUTCOME_OK : OUTCOME_NO_ORDER;
        }
    }
}

static store_status ask_store(desk *shop, operation *op)
{
    switch (op->kind) {
    case OPERATION_LIST_STOCK:
        return store_list_stock(shop->store, &op->page, op->deadline, &op->why);
    case OPERATION_LIST_ORDERS:
        return store_list_orders(shop->store, &op->page, op->deadline, &op->why);
    case OPERATION_AUDIT:
        return store_audit(shop->store, op->item.sku[0] != '\0' ? op->item.sku : NULL, op->visit,
                           op->context, shop->settings->wait_ms, &op->why);
    default:
        return store_ping(shop->store, clock_after_ms(READINESS_MS), &op->why);
    }
}

void query_one(desk *shop, operation *op)
{
    if (atomic_load(&op->abandoned)) {
        op->outcome = OUTCOME_OVERLOADED;
        cause_set(&op->why, "the client hung up");
    } else if (op->kind == OPERATION_READINESS &&
               !guard_ping(shop->guard, clock_after_ms(READINESS_MS), &op->why)) {
        op->outcome = OUTCOME_LOCK_TROUBLE;
    } else {
        store_status status = ask_store(shop, op);
        op->outcome = status == STORE_OK           ? OUTCOME_OK
                      : status == STORE_BAD_CURSOR ? OUTCOME_BAD_CURSOR
                                                   : OUTCOME_STORE_TROUBLE;
    }
}
