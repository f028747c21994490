/* The shop's rules: each operation of a batch sees what those before it have left. */
#include "service/orders/batch.h"

#include <string.h>

typedef struct {
    batch *batch;
    stock_change *changes; /* one for each row; `after` is the row so far */
    verdict *by_key;       /* the orders that this batch places under a key */
    verdict *by_cancelled_id;
} ledger;

static stock_change *change_of(const ledger *books, const char *sku)
{
    return &books->changes[batch_row_of(books->batch, sku)];
}

static void move(stock_change *change, int64_t sold, int64_t supplied)
{
    change->after.available += supplied - sold;
    change->after.sold += sold;
    change->after.supplied += supplied;
    change->after.version = change->read->version + 1;
}

static operation_outcome check_takes(const stock_row *row, int64_t quantity, verdict *out)
{
    if (row->version != 0 && row->available >= quantity)
        return OUTCOME_OK;
    out->item = *row;
    out->requested = quantity;
    return row->version == 0 ? OUTCOME_NO_ITEM : OUTCOME_OUT_OF_STOCK;
}

static bool same_lines(const order_record *a, const order_record *b)
{
    size_t shared = 0;
    for (size_t i = 0; i < a->line_count; i++)
        for (size_t j = 0; j < b->line_count; j++)
            shared += a->lines[i].quantity == b->lines[j].quantity &&
                      strcmp(a->lines[i].sku, b->lines[j].sku) == 0;
    return shared == a->line_count && shared == b->line_count;
}

static operation_outcome decide_repeat(verdict *out, const order_record *first, bool in_commit)
{
    if (!same_lines(first, &out->op->order))
        return OUTCOME_KEY_REUSED;
    out->replay = first;
    out->in_commit = in_commit;
    return OUTCOME_REPLAYED;
}

static operation_outcome decide_order(ledger *books, verdict *out)
{
    const order_record *order = &out->op->order;
    const char *key = out->lookup != NULL ? out->lookup->key : NULL;
    if (key != NULL) {
        if (out->lookup->found)
            return decide_repeat(out, &out->lookup->order, false);
        verdict *twin;
        HASH_FIND(hh, books->by_key, key, strlen(key), twin);
        if (twin != NULL)
            return decide_repeat(out, &twin->op->order, true);
    }

    for (size_t i = 0; i < order->line_count; i++) {
        const order_line *line = &order->lines[i];
        operation_outcome outcome =
            check_takes(&change_of(books, line->sku)->after, line->quantity, out);
        if (outcome != OUTCOME_OK)
            return outcome;
    }
    for (size_t i = 0; i < order->line_count; i++)
        move(change_of(books, order->lines[i].sku), order->lines[i].quantity, 0);
    if (key != NULL)
        HASH_ADD_KEYPTR(hh, books->by_key, key, strlen(key), out);
    books->batch->orders[books->batch->commit.order_count++] = (order_entry){order, key};
    out->in_commit = true;
    return OUTCOME_CREATED;
}

static operation_outcome decide_cancel(ledger *books, verdict *out)
{
    const order_record *order = &out->op->order;
    if (!out->lookup->found)
        return OUTCOME_NO_ORDER;
    if (out->lookup->order.cancelled)
        return OUTCOME_OK;

    out->in_commit = true;
    verdict *twin;
    HASH_FIND(hh, books->by_cancelled_id, &order->id, sizeof order->id, twin);
    if (twin != NULL)
        return OUTCOME_OK;
    HASH_ADD_KEYPTR(hh, books->by_cancelled_id, &order->id, sizeof order->id, out);
    for (size_t i = 0; i < order->line_count; i++)
        move(change_of(books, order->lines[i].sku), -order->lines[i].quantity, 0);
    books->batch->cancels[books->batch->commit.cancel_count++] = order;
    return OUTCOME_OK;
}

static operation_outcome supply(stock_change *change, int64_t delta, verdict *out)
{
    bool is_new = change->after.version == 0;
    out->in_commit = change->after.supplied + delta <= SUPPLIED_MAX;
    if (out->in_commit)
        move(change, 0, delta);
    out->item = change->after;
    if (!out->in_commit)
        return OUTCOME_TOO_MUCH;
    return is_new ? OUTCOME_CREATED : OUTCOME_OK;
}

static operation_outcome decide_one(ledger *books, verdict *out)
{
    const operation *op = out->op;
    if (op->kind == OPERATION_ORDER)
        return decide_order(books, out);
    if (op->kind == OPERATION_CANCEL)
        return decide_cancel(books, out);

    stock_change *change = change_of(books, op->item.sku);
    if (op->kind == OPERATION_SET_STOCK) {
        change->overwrites = true;
        return supply(change, op->amount - change->after.available, out);
    }
    operation_outcome outcome = check_takes(&change->after, -op->amount, out);
    return outcome == OUTCOME_OK ? supply(change, op->amount, out) : outcome;
}

void batch_decide(batch *self, store_rule rule)
{
    store_commit *commit = &self->commit;
    ledger books = {.batch = self, .changes = commit->changes};
    for (size_t i = 0; i < self->view.row_count; i++)
        books.changes[i] = (stock_change){.read = &self->view.rows[i], .after = self->view.rows[i]};

    for (size_t i = 0; i < self->count; i++)
        self->verdicts[i].outcome = decide_one(&books, &self->verdicts[i]);
    HASH_CLEAR(hh, books.by_key);
    HASH_CLEAR(hh, books.by_cancelled_id);

    for (size_t i = 0; i < self->view.row_count; i++) {
        stock_change change = books.changes[i];
        if (change.after.version == change.read->version)
            continue;
        change.available = change.after.available;
        change.sold_delta = change.after.sold - change.read->sold;
        change.supplied_delta = change.after.supplied - change.read->supplied;
        commit->changes[commit->change_count++] = change;
    }
    commit->rule = rule;
    commit->orders = self->orders;
    commit->cancels = self->cancels;
}
