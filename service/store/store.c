#include "service/store/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "service/store/audit.h"
#include "service/store/writer.h"

#define CURSOR_DIGITS_MAX 15

struct store {
    backend *backend;
    writer writer;
    pthread_mutex_t full_audit;
};

/* SQLite takes "", ":memory:" and "file:..." for a database that can vanish. And a server's
 * address, taken for a file, would give each machine a store of its own, each with the whole stock.
 */
static bool is_plain_file_name(const char *location)
{
    return *location != '\0' && strcmp(location, "redis") != 0 &&
           location[strcspn(location, ":/")] != ':';
}

store_status store_open(const store_options *options, store **out, cause *why)
{
    *out = NULL;
    bool is_url = strstr(options->location, "://") != NULL;
    if (!is_url && !is_plain_file_name(options->location)) {
        cause_set(why, "this is neither a URL nor a plain file name, and could lose orders: write "
                       "redis://HOST:PORT for Redis, or ./NAME for a file");
        return STORE_UNAVAILABLE;
    }
    store *self = calloc(1, sizeof *self);
    if (self == NULL)
        return store_out_of_memory(why);
    /* A mistyped URL gets the URL parser's message, and does not become a file's name. */
    store_status status = is_url ? redis_backend_open(options, &self->backend, why)
                                 : sqlite_backend_open(options, &self->backend, why);
    if (status != STORE_OK) {
        free(self);
        return status;
    }
    writer_init(&self->writer, self->backend);
    pthread_mutex_init(&self->full_audit, NULL);
    *out = self;
    return STORE_OK;
}

void store_close(store *self)
{
    if (self == NULL)
        return;
    pthread_mutex_destroy(&self->full_audit);
    writer_destroy(&self->writer);
    self->backend->close(self->backend);
    free(self);
}

store_status store_ping(store *self, int64_t deadline, cause *why)
{
    return self->backend->ping(self->backend, deadline, why);
}

static void clear_view(store_view *view)
{
    for (size_t i = 0; i < view->row_count; i++) {
        stock_row *row = &view->rows[i];
        row->available = row->sold = row->supplied = 0;
        row->version = 0;
    }
    for (size_t i = 0; i < view->lookup_count; i++) {
        order_lookup *lookup = &view->lookups[i];
        lookup->found = false;
        lookup->order.line_count = 0;
        lookup->order.lines = NULL;
    }
}

store_status store_read(store *self, store_view *view, int64_t deadline, cause *why)
{
    clear_view(view);
    store_status status = self->backend->read(self->backend, view, deadline, why);
    if (status != STORE_OK) {
        for (size_t i = 0; i < view->lookup_count; i++)
            free(view->lookups[i].order.lines);
        clear_view(view);
    }
    return status;
}

store_status store_write(store *self, const store_commit *commit, int64_t deadline, cause *why)
{
    return writer_commit(&self->writer, commit, deadline, why);
}

static void clear_page(store_page *page)
{
    page->next[0] = '\0';
    page->count = 0;
    page->rows = NULL;
    page->orders = NULL;
}

void store_page_free(store_page *page)
{
    for (size_t i = 0; page->orders != NULL && i < page->count; i++)
        free(page->orders[i].lines);
    free(page->orders);
    free(page->rows);
    page->count = 0;
    page->rows = NULL;
    page->orders = NULL;
}

store_status store_list_stock(store *self, store_page *page, int64_t deadline, cause *why)
{
    clear_page(page);
    /* One row more than was asked for tells whether there is a next page. */
    stock_range range = {.from = page->after, .limit = page->limit + 1};
    range.rows = calloc(range.limit, sizeof *range.rows);
    if (range.rows == NULL)
        return store_out_of_memory(why);
    store_status status = self->backend->list_stock(self->backend, &range, deadline, why);
    if (status != STORE_OK) {
        free(range.rows);
        return status;
    }
    page->rows = range.rows;
    page->count = range.count;
    if (range.count > page->limit) {
        page->count = page->limit;
        memcpy(page->next, page->rows[page->count - 1].sku, sizeof page->next);
    }
    return STORE_OK;
}

store_status store_list_orders(store *self, store_page *page, int64_t deadline, cause *why)
{
    clear_page(page);
    page->orders = calloc(page->limit, sizeof *page->orders);
    if (page->orders == NULL)
        return store_out_of_memory(why);
    store_status status = STORE_BAD_CURSOR;
    int64_t cursor = 0;
    size_t digits = strspn(page->after, "0123456789");
    if (page->after[digits] == '\0' && digits <= CURSOR_DIGITS_MAX) {
        cursor = strtoll(page->after, NULL, 10);
        status = self->backend->list_orders(self->backend, &cursor, page, deadline, why);
    }
    if (status == STORE_BAD_CURSOR)
        cause_set(why, "`after` is not the `next` of a page of this store's orders");
    if (status != STORE_OK)
        store_page_free(page);
    else if (cursor != 0)
        snprintf(page->next, sizeof page->next, "%" PRId64, cursor);
    return status;
}

store_status store_audit(store *self, const char *sku, store_audit_visitor *visit, void *context,
                         int64_t patience_ms, cause *why)
{
    if (sku == NULL)
        pthread_mutex_lock(&self->full_audit);
    store_status status = audit_run(self->backend, sku, visit, context, patience_ms, why);
    if (sku == NULL)
        pthread_mutex_unlock(&self->full_audit);
    return status;
}
