#include "tests/store/books.h"

#include <stdio.h>
#include <stdlib.h>

books books_prepare(int kind)
{
    books b = {.rig = rig_open(), .options = {.shop = "default", .safe_mode = true}};
    if (kind == ON_REDIS)
        b.redis = rig_redis_start(b.rig, &(rig_redis_options){.durable = true});
    b.options.location = b.redis != NULL ? rig_redis_url(b.redis) : rig_path(b.rig, "shop.db");
    return b;
}

store *books_open(const store_options *options)
{
    store *s;
    cause why;
    ck_assert_msg(store_open(options, &s, &why) == STORE_OK, "%s", why.text);
    return s;
}

books books_start(int kind)
{
    books b = books_prepare(kind);
    b.store = books_open(&b.options);
    return b;
}

void books_end(books *b)
{
    store_close(b->store);
    rig_close(b->rig);
}

cause books_refusal(const store_options *options)
{
    store *s;
    cause why;
    ck_assert_int_eq(store_open(options, &s, &why), STORE_UNAVAILABLE);
    ck_assert_ptr_null(s);
    return why;
}

static store_status read_row(store *s, const char *sku, stock_row *row, cause *why)
{
    snprintf(row->sku, sizeof row->sku, "%s", sku);
    return store_read(s, &(store_view){.rows = row, .row_count = 1}, IN_TIME, why);
}

stock_row books_row(store *s, const char *sku)
{
    stock_row row;
    cause why;
    ck_assert_msg(read_row(s, sku, &row, &why) == STORE_OK, "%s", why.text);
    return row;
}

void books_put(store *s, const char *sku, int64_t available)
{
    stock_row row = books_row(s, sku);
    stock_change change = {
        .read = &row, .available = available, .supplied_delta = available - row.available};
    store_commit commit = {.changes = &change, .change_count = 1};
    cause why;
    ck_assert_msg(store_write(s, &commit, IN_TIME, &why) == STORE_OK, "%s", why.text);
}

store_status sale_prepare(sale *self, store *s, const char *sku, int64_t quantity, const char *key)
{
    *self = (sale){
        .change = {.read = &self->read, .sold_delta = quantity},
        .line.quantity = quantity,
        .order = {.id = order_id_make(), .line_count = 1, .lines = &self->line},
        .entry = {&self->order, key},
        .commit = {STORE_FENCED, &self->change, 1, &self->entry, 1, NULL, 0},
    };
    snprintf(self->line.sku, sizeof self->line.sku, "%s", sku);
    store_status status = read_row(s, sku, &self->read, NULL);
    self->change.available = self->read.available - quantity;
    return status;
}

store_status books_sell(store *s, const char *sku, int64_t quantity, order_id *id)
{
    sale one;
    store_status status;
    do {
        status = sale_prepare(&one, s, sku, quantity, NULL);
        if (status == STORE_OK)
            status = store_write(s, &one.commit, IN_TIME, NULL);
    } while (status == STORE_STALE);
    if (id != NULL)
        *id = one.order.id;
    return status;
}

store_status books_cancel(store *s, const order_id *id)
{
    store_status status;
    do {
        order_lookup lookup = {.order.id = *id};
        status = store_read(s, &(store_view){.lookups = &lookup, .lookup_count = 1}, IN_TIME, NULL);
        if (status != STORE_OK || !lookup.found)
            return STORE_UNAVAILABLE;
        sale undo;
        const order_record *cancel = &lookup.order;
        status = sale_prepare(&undo, s, cancel->lines[0].sku, -cancel->lines[0].quantity, NULL);
        undo.commit.order_count = 0;
        undo.commit.cancels = &cancel;
        undo.commit.cancel_count = 1;
        if (status == STORE_OK)
            status = store_write(s, &undo.commit, IN_TIME, NULL);
        free(lookup.order.lines);
    } while (status == STORE_STALE);
    return status;
}

store_status books_sell_many(store *s, const char *sku, size_t count, cause *why)
{
    sale all;
    store_status status = sale_prepare(&all, s, sku, (int64_t)count, NULL);
    all.line.quantity = 1;
    order_record *orders = calloc(count, sizeof *orders);
    order_entry *entries = calloc(count, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        orders[i] = (order_record){.id = order_id_make(), .line_count = 1, .lines = &all.line};
        entries[i].order = &orders[i];
    }
    all.commit.orders = entries;
    all.commit.order_count = count;
    if (status == STORE_OK)
        status = store_write(s, &all.commit, IN_TIME, why);
    free(entries);
    free(orders);
    return status;
}

bool books_has_order(store *s, const order_id *id)
{
    order_lookup lookup = {.order.id = *id};
    store_view view = {.lookups = &lookup, .lookup_count = 1};
    cause why;
    ck_assert_msg(store_read(s, &view, IN_TIME, &why) == STORE_OK, "%s", why.text);
    free(lookup.order.lines);
    return lookup.found;
}

size_t books_order_count(store *s)
{
    size_t count = 0;
    store_page page = {.limit = PAGE_SIZE_MAX};
    do {
        cause why;
        ck_assert_msg(store_list_orders(s, &page, IN_TIME, &why) == STORE_OK, "%s", why.text);
        count += page.count;
        store_page_free(&page);
        memcpy(page.after, page.next, sizeof page.after);
    } while (page.after[0] != '\0');
    return count;
}

static void add_balanced_row(void *sold, const stock_row *row)
{
    ck_assert_msg(row->available + row->sold == row->supplied, "%s: %lld + %lld is not %lld",
                  row->sku, (long long)row->available, (long long)row->sold,
                  (long long)row->supplied);
    *(int64_t *)sold += row->sold;
}

int64_t books_audit(store *s)
{
    int64_t sold = 0;
    cause why;
    ck_assert_msg(store_audit(s, NULL, add_balanced_row, &sold, 20000, &why) == STORE_OK, "%s",
                  why.text);
    return sold;
}
