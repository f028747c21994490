/* One request on its way through the shop: what was asked, and then what came of it.
 *
 * Ownership: the submitter allocates it zeroed, fills the first part, and leaves it alone from
 * orders_submit() until `done` runs, except to set `abandoned`. operation_clear() frees what it
 * points to. */
#ifndef SERVICE_ORDERS_OPERATION_H
#define SERVICE_ORDERS_OPERATION_H

#include <stdatomic.h>

#include "service/store/store.h"

typedef enum {
    OPERATION_ORDER,      /* order.lines (a SKU may repeat), key -> order */
    OPERATION_CANCEL,     /* order.id -> order */
    OPERATION_SET_STOCK,  /* item.sku, amount -> item */
    OPERATION_ADJUST,     /* item.sku, amount -> item */
    OPERATION_GET_STOCK,  /* item.sku -> item */
    OPERATION_GET_ORDER,  /* order.id -> order */
    OPERATION_LIST_STOCK, /* page -> page */
    OPERATION_LIST_ORDERS,
    OPERATION_AUDIT,    /* item.sku, or "" for all -> calls of `visit` */
    OPERATION_READINESS /* OUTCOME_OK if the lock server and the store answer */
} operation_kind;

typedef enum {
    OUTCOME_OK,
    OUTCOME_CREATED,  /* a new order, or a new item */
    OUTCOME_REPLAYED, /* the key's first order, as it is now */
    OUTCOME_NO_ITEM,  /* item.sku */
    OUTCOME_NO_ORDER,
    OUTCOME_OUT_OF_STOCK, /* item.sku, item.available, and `amount` as the quantity requested */
    OUTCOME_TOO_MUCH,     /* item.sku would pass SUPPLIED_MAX */
    OUTCOME_KEY_REUSED,
    OUTCOME_BAD_CURSOR,
    OUTCOME_OVERLOADED, /* this and the next two: nothing was or will be written; see `why` */
    OUTCOME_LOCK_TROUBLE,
    OUTCOME_STORE_TROUBLE,
    OUTCOME_UNKNOWN, /* it may have been written; order.id is the order to look up */
    OUTCOME_COUNT
} operation_outcome;

typedef struct operation operation;

struct operation {
    operation_kind kind;
    order_record order;
    stock_row item;
    int64_t amount;
    char key[IDEMPOTENCY_KEY_MAX + 1]; /* "" if none */
    store_page page;
    store_audit_visitor *visit; /* called with `context`, on a thread that may take its time */

    /* Runs once, on any thread, perhaps inside orders_submit(). After a change it must be quick. */
    void (*done)(operation *self);
    void *context;
    atomic_bool abandoned; /* the client hung up: if it has not started, it need not */

    operation_outcome outcome;
    cause why;

    /* The rest belongs to the order path. */
    int64_t submitted_at;
    int64_t deadline;
    operation *prev, *next;
};

void operation_clear(operation *self);

/* The items that a change must lock. A cancel has them once its order has been read. */
size_t operation_item_count(const operation *self);
const char *operation_sku(const operation *self, size_t index);

/* Sums the lines of an order that name the same SKU into the first of them. */
void operation_merge_lines(operation *self);

#endif
