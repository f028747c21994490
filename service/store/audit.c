/* An exact audit without a long snapshot. Each page of stock comes with the lengths that the logs
 * of orders and cancels had at that moment. The logs only grow, so the sums can be brought up to
 * just those lengths afterwards, in as many short steps as it takes. */
#include "service/store/audit.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "common/clock.h"

#define ROWS_A_STEP 500

typedef struct {
    UT_hash_handle hh;
    int64_t sold;
    char sku[];
} item_sum;

typedef struct {
    backend *source;
    int64_t patience_ms;
    const char *only; /* NULL for every item */
    size_t only_length;
    item_sum *sums;
    log_mark counted;
    int64_t sign;
    bool out_of_memory;
} audit;

static item_sum *find_sum(const audit *self, const char *sku, size_t length)
{
    item_sum *sum;
    HASH_FIND(hh, self->sums, sku, length, sum);
    return sum;
}

static item_sum *start_sum(audit *self, const char *sku, size_t length)
{
    item_sum *sum = calloc(1, sizeof *sum + length);
    if (sum == NULL)
        return NULL;
    memcpy(sum->sku, sku, length);
    HASH_ADD_KEYPTR(hh, self->sums, sum->sku, length, sum);
    if (sum->hh.tbl != NULL)
        return sum;
    free(sum);
    return NULL;
}

static void count_line(void *context, const char *sku, size_t length, int64_t quantity)
{
    audit *self = context;
    if (self->only != NULL && (length != self->only_length || memcmp(sku, self->only, length) != 0))
        return;
    item_sum *sum = find_sum(self, sku, length);
    if (sum == NULL && (sum = start_sum(self, sku, length)) == NULL) {
        self->out_of_memory = true;
        return;
    }
    /* Unsigned, since all that was ever ordered may overflow before the cancels are taken off. */
    sum->sold = (int64_t)((uint64_t)sum->sold + (uint64_t)(self->sign * quantity));
}

static store_status follow_log(audit *self, backend_tally *step, int64_t sign, int64_t *position,
                               int64_t end, cause *why)
{
    if (end < *position) {
        cause_set(why, "the store went back to an earlier state during the audit");
        return STORE_UNAVAILABLE;
    }
    const line_sink sink = {count_line, self};
    self->sign = sign;
    store_status status = STORE_OK;
    while (status == STORE_OK && *position < end && !self->out_of_memory)
        status = step(self->source, position, end, &sink, clock_after_ms(self->patience_ms), why);
    return self->out_of_memory ? store_out_of_memory(why) : status;
}

/* Reads the range, and replaces each row's `sold` by what the orders add up to. */
static store_status audit_range(audit *self, stock_range *range, cause *why)
{
    backend *source = self->source;
    store_status status = source->list_stock(source, range, clock_after_ms(self->patience_ms), why);
    if (status != STORE_OK)
        return status;
    if (self->only != NULL && range->count > 0 && strcmp(range->rows[0].sku, self->only) != 0)
        range->count = 0;
    if (range->count == 0)
        return STORE_OK;
    status =
        follow_log(self, source->tally_orders, 1, &self->counted.orders, range->mark.orders, why);
    if (status == STORE_OK)
        status = follow_log(self, source->tally_cancels, -1, &self->counted.cancels,
                            range->mark.cancels, why);
    for (size_t i = 0; i < range->count; i++) {
        stock_row *row = &range->rows[i];
        const item_sum *sum = find_sum(self, row->sku, strlen(row->sku));
        row->sold = sum != NULL ? sum->sold : 0;
    }
    return status;
}

static void free_sums(audit *self)
{
    item_sum *sum = self->sums;
    HASH_CLEAR(hh, self->sums);
    while (sum != NULL) {
        item_sum *next = sum->hh.next;
        free(sum);
        sum = next;
    }
}

store_status audit_run(backend *source, const char *sku, store_audit_visitor *visit, void *context,
                       int64_t patience_ms, cause *why)
{
    audit self = {.source = source, .patience_ms = patience_ms, .only = sku};
    stock_range range = {.from = "", .limit = ROWS_A_STEP};
    if (sku != NULL) {
        self.only_length = strlen(sku);
        range = (stock_range){.from = sku, .includes_from = true, .limit = 1};
    }
    range.rows = calloc(range.limit, sizeof *range.rows);
    if (range.rows == NULL)
        return store_out_of_memory(why);

    char last[SKU_MAX + 1];
    store_status status;
    while ((status = audit_range(&self, &range, why)) == STORE_OK) {
        for (size_t i = 0; i < range.count; i++)
            visit(context, &range.rows[i]);
        if (range.count < ROWS_A_STEP)
            break;
        range.from = memcpy(last, range.rows[range.count - 1].sku, sizeof last);
    }
    free(range.rows);
    free_sums(&self);
    return status;
}
