/* Gathers what a batch must read, and afterwards hands out the outcomes. */
#include "service/orders/batch.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

static int compare_skus(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool gather_rows(batch *self, size_t mentions)
{
    const char **skus = malloc(mentions * sizeof *skus);
    if (skus == NULL)
        return false;
    size_t listed = 0;
    for (size_t i = 0; i < self->count; i++) {
        const operation *op = self->verdicts[i].op;
        for (size_t line = 0; line < operation_item_count(op); line++)
            skus[listed++] = operation_sku(op, line);
    }
    qsort(skus, listed, sizeof *skus, compare_skus);
    size_t distinct = 1;
    for (size_t i = 1; i < listed; i++)
        if (strcmp(skus[i], skus[distinct - 1]) != 0)
            skus[distinct++] = skus[i];

    self->view.rows = calloc(distinct, sizeof *self->view.rows);
    self->commit.changes = calloc(distinct, sizeof *self->commit.changes);
    self->view.row_count = self->view.rows != NULL && self->commit.changes != NULL ? distinct : 0;
    for (size_t i = 0; i < self->view.row_count; i++)
        memcpy(self->view.rows[i].sku, skus[i], strlen(skus[i]) + 1);
    free(skus);
    return self->view.row_count > 0;
}

static void add_lookup(batch *self, verdict *each)
{
    const operation *op = each->op;
    bool keyed = op->kind == OPERATION_ORDER && op->key[0] != '\0';
    if (!keyed && op->kind != OPERATION_CANCEL)
        return;
    each->lookup = &self->view.lookups[self->view.lookup_count++];
    each->lookup->key = keyed ? op->key : NULL;
    each->lookup->order.id = op->order.id;
}

bool batch_init(batch *self, operation *const *ops, size_t count)
{
    *self = (batch){
        .verdicts = calloc(count, sizeof *self->verdicts),
        .view.lookups = calloc(count, sizeof *self->view.lookups),
        .orders = calloc(count, sizeof *self->orders),
        .cancels = calloc(count, sizeof *self->cancels),
        .deadline = CLOCK_NEVER,
    };
    if (!self->verdicts || !self->view.lookups || !self->orders || !self->cancels)
        return false;
    size_t mentions = 0;
    for (self->count = 0; self->count < count; self->count++) {
        operation *op = ops[self->count];
        self->verdicts[self->count].op = op;
        add_lookup(self, &self->verdicts[self->count]);
        self->deadline = clock_earlier(self->deadline, op->deadline);
        mentions += operation_item_count(op);
    }
    return mentions > 0 && gather_rows(self, mentions);
}

void batch_clear(batch *self)
{
    for (size_t i = 0; i < self->view.lookup_count; i++)
        if (self->view.lookups[i].found)
            free(self->view.lookups[i].order.lines);
    free(self->verdicts);
    free(self->view.rows);
    free(self->view.lookups);
    free(self->commit.changes);
    free(self->orders);
    free(self->cancels);
}

static int compare_to_row(const void *sku, const void *row)
{
    return strcmp(sku, ((const stock_row *)row)->sku);
}

size_t batch_row_of(const batch *self, const char *sku)
{
    const stock_row *rows = self->view.rows;
    const stock_row *found = bsearch(sku, rows, self->view.row_count, sizeof *rows, compare_to_row);
    return (size_t)(found - rows);
}

/* A replay has the same lines as its first order, though perhaps in another sequence. */
static void become(order_record *order, const order_record *first)
{
    order_line *lines = order->lines;
    memcpy(lines, first->lines, first->line_count * sizeof *lines);
    *order = *first;
    order->lines = lines;
}

static void apply(const batch *self, const verdict *decided)
{
    operation *op = decided->op;
    op->outcome = decided->outcome;
    if (decided->replay != NULL)
        become(&op->order, decided->replay);
    if (op->kind == OPERATION_CANCEL && op->outcome == OUTCOME_OK)
        op->order.cancelled = true;
    if (op->outcome == OUTCOME_OUT_OF_STOCK)
        op->amount = decided->requested;
    if (decided->item.sku[0] == '\0')
        return;
    /* An atomic batch is one operation, and only the store knows what it left. */
    bool store_knows = decided->in_commit && self->commit.rule == STORE_ATOMIC;
    op->item = store_knows ? self->commit.changes[0].after : decided->item;
}

static void fail(verdict *each, operation_outcome outcome, const cause *why)
{
    each->op->outcome = outcome;
    each->op->why = *why;
}

void batch_settle(batch *self, store_status status, const cause *why)
{
    for (size_t i = 0; i < self->count; i++) {
        verdict *each = &self->verdicts[i];
        bool already_stored = each->outcome == OUTCOME_REPLAYED && !each->in_commit;
        if (status == STORE_OK || already_stored) {
            apply(self, each);
        } else if (status == STORE_UNKNOWN && each->in_commit) {
            if (each->replay != NULL)
                each->op->order.id = each->replay->id;
            fail(each, OUTCOME_UNKNOWN, why);
        } else {
            /* Even a refusal may have rested on a decrement that did not happen. */
            fail(each, OUTCOME_STORE_TROUBLE, why);
            each->again = status == STORE_STALE || status == STORE_RACED;
        }
    }
}

void batch_fail(batch *self, operation_outcome outcome, const cause *why)
{
    for (size_t i = 0; i < self->count; i++)
        fail(&self->verdicts[i], outcome, why);
}
