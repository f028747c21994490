/* What a shop's store holds about the items of a history. Plain values. */
#ifndef LOADTEST_SALE_BOOKS_H
#define LOADTEST_SALE_BOOKS_H

#include "common/cause.h"
#include "loadtest/rig/shop.h"
#include "loadtest/sale/history.h"

typedef struct {
    int64_t supplied, sold, available;
} item_audit;

typedef struct {
    item_audit opening, closing;
    /* Others may have bought it before the run, and may buy, cancel or restock it meanwhile. */
    bool shared;
} item_books;

/* One line of a stored order. */
typedef struct {
    uuid_t id;
    int64_t quantity;
    uint32_t item;
    bool cancelled;
} stored_order;

/* Start from zeroes. */
typedef struct {
    item_books *items; /* one for each SKU of the history */
    stored_order *orders;
    size_t order_count, order_room;
} shop_books;

/* Before the run: audits the history's items, which must exist. */
bool books_read_opening(shop_books *books, rig_instance *instance, const history *told, bool shared,
                        cause *why);

/* After the run, with faults healed: reads the items' orders and audits them again. It takes as
 * long as the shop's orders are many. May be called again after a failure. */
bool books_read_closing(shop_books *books, rig_instance *instance, const history *told, cause *why);

/* Says in `why` how a reply fell short: "GET /audit at URL got 503: detail". Returns false. */
bool books_explain(cause *why, const char *request, const rig_instance *instance,
                   const rig_reply *reply);

void books_free(shop_books *books);

#endif
