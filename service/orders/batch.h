/* The unit of work: changes that share one hold of their items, one read and one commit.
 * No I/O. One thread a batch; it borrows its operations. */
#ifndef SERVICE_ORDERS_BATCH_H
#define SERVICE_ORDERS_BATCH_H

#include <uthash.h>

#include "service/orders/operation.h"

/* What was decided for one operation. It stays here until the commit has settled it. */
typedef struct {
    operation *op;
    order_lookup *lookup; /* its key's order, or the order to cancel; else NULL */

    operation_outcome outcome;
    stock_row item;             /* as in operation.item */
    int64_t requested;          /* OUTCOME_OUT_OF_STOCK */
    const order_record *replay; /* OUTCOME_REPLAYED */
    bool in_commit;             /* the commit holds its effect */
    bool again;                 /* not settled: try it under a fresh hold */
    UT_hash_handle hh;
} verdict;

typedef struct {
    verdict *verdicts;
    size_t count;
    int64_t deadline; /* the earliest */

    store_view view; /* its rows are every item of the batch, in byte order */
    store_commit commit;

    /* Where batch_decide() builds the commit. */
    order_entry *orders;
    const order_record **cancels;
} batch;

/* False if out of memory. Call batch_clear() either way. */
bool batch_init(batch *self, operation *const *ops, size_t count);
void batch_clear(batch *self);

/* The index in view.rows of one of the batch's items. */
size_t batch_row_of(const batch *self, const char *sku);

/* With the view filled: decides each operation in turn, and builds the commit. It has no changes
 * if there is nothing to write. */
void batch_decide(batch *self, store_rule rule);

/* Gives the operations their outcomes, from how the commit ended (STORE_OK if there was none). */
void batch_settle(batch *self, store_status status, const cause *why);

/* Gives every operation an outcome that says nothing was written. */
void batch_fail(batch *self, operation_outcome outcome, const cause *why);

#endif
