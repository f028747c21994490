/* Reads. Each is one short transaction on a connection from the pool, since an open one keeps the
 * write-ahead log from starting over. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "service/store/sqlite/sqlite_store.h"

#define LINES_A_TALLY 4096
#define CANCELS_A_TALLY 256

enum {
    BEGIN,
    END,
    READ_MARK,
    READ_ROW,
    LIST_ROWS,
    FIND_ORDER,
    LIST_ORDERS,
    TALLY_ORDERS,
    TALLY_CANCELS,
    STATEMENT_COUNT
};

#define SELECT_LINES                                                                               \
    "SELECT sku, quantity, order_id, token, position, "                                            \
    "EXISTS (SELECT 1 FROM cancellations WHERE order_id = line.order_id) FROM order_lines line "

enum {
    LINE_SKU,
    LINE_QUANTITY,
    LINE_ORDER_ID,
    LINE_TOKEN,
    LINE_POSITION,
    LINE_CANCELLED
};

static const char *const statement_texts[STATEMENT_COUNT] = {
    [BEGIN] = "BEGIN",
    [END] = "COMMIT",
    [READ_MARK] = ("SELECT (SELECT max(position) FROM order_lines), "
                   "(SELECT max(position) FROM cancellations)"),
    [READ_ROW] = "SELECT available, sold, supplied, version FROM stock WHERE sku = ?1",
    [LIST_ROWS] = ("SELECT available, sold, supplied, version, sku FROM stock "
                   "WHERE sku >= ?1 AND (?2 OR sku <> ?1) ORDER BY sku"),
    [FIND_ORDER] = (SELECT_LINES "WHERE order_id = ?1 ORDER BY position"),
    [LIST_ORDERS] = (SELECT_LINES "WHERE position > ?1 ORDER BY position"),
    [TALLY_ORDERS] = "SELECT sku, quantity FROM order_lines WHERE position > ?1 AND position <= ?2",
    [TALLY_CANCELS] = ("SELECT sku, quantity FROM cancellations cancel "
                       "CROSS JOIN order_lines USING (order_id) "
                       "WHERE cancel.position > ?1 AND cancel.position <= ?2"),
};

/* Ends the read that begin_read started, whose result was `code`. */
static store_status end_read(backend *base, sql_connection *reader, int code, cause *why)
{
    sqlite_store *self = (sqlite_store *)base;
    store_status status = sql_status(reader, code, why);
    if (sql_run(reader->statements[END]) != SQLITE_OK)
        sql_rollback(reader);
    pthread_mutex_lock(&self->mutex);
    self->idle_readers[self->idle_count++] = reader;
    pthread_cond_signal(&self->reader_returned);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

/* NULL, with the cause, on failure. */
static sql_connection *begin_read(backend *base, int64_t deadline, cause *why)
{
    sqlite_store *self = (sqlite_store *)base;
    pthread_mutex_lock(&self->mutex);
    bool in_time = true;
    while (self->idle_count == 0 && in_time)
        in_time = clock_wait(&self->reader_returned, &self->mutex, deadline);
    sql_connection *reader = self->idle_count > 0 ? self->idle_readers[--self->idle_count] : NULL;
    pthread_mutex_unlock(&self->mutex);
    if (reader == NULL) {
        cause_set(why, "the time ran out before the store could take the read");
        return NULL;
    }
    reader->deadline = deadline;
    int code = sql_run(reader->statements[BEGIN]);
    if (code == SQLITE_OK)
        return reader;
    end_read(base, reader, code, why);
    return NULL;
}

/* False for a value that this program cannot have written. */
static bool column_sku(sqlite3_stmt *statement, int column, char sku[SKU_MAX + 1])
{
    const void *text = sqlite3_column_blob(statement, column);
    size_t length = (size_t)sqlite3_column_bytes(statement, column);
    if (text == NULL || length > SKU_MAX)
        return false;
    memcpy(sku, text, length);
    sku[length] = '\0';
    return true;
}

/* Reads the order whose first line is the current row of a SELECT_LINES. Returns the code of the
 * step past its last line, whose position is left in *position. */
static int take_order(sqlite3_stmt *statement, order_record *order, int64_t *position)
{
    if (!sql_column_id(statement, LINE_ORDER_ID, &order->id))
        return SQLITE_CORRUPT;
    order->token = (uint64_t)sqlite3_column_int64(statement, LINE_TOKEN);
    order->cancelled = sqlite3_column_int(statement, LINE_CANCELLED) != 0;
    order_line lines[CART_LINES_MAX];
    size_t count = 0;
    order_id next;
    int code;
    do {
        if (count == CART_LINES_MAX || !column_sku(statement, LINE_SKU, lines[count].sku))
            return SQLITE_CORRUPT;
        lines[count++].quantity = sqlite3_column_int64(statement, LINE_QUANTITY);
        *position = sqlite3_column_int64(statement, LINE_POSITION);
        code = sqlite3_step(statement);
    } while (code == SQLITE_ROW && sql_column_id(statement, LINE_ORDER_ID, &next) &&
             memcmp(&next, &order->id, sizeof next) == 0);
    order->lines = malloc(count * sizeof *lines);
    if (order->lines == NULL)
        return SQLITE_NOMEM;
    memcpy(order->lines, lines, count * sizeof *lines);
    order->line_count = count;
    return code;
}

static int look_up(sql_connection *reader, order_lookup *lookup)
{
    order_id id = lookup->order.id;
    if (lookup->key != NULL) {
        int code = keys_find(reader->keys, lookup->key, &lookup->found, &id);
        if (code != SQLITE_OK || !lookup->found)
            return code;
    }
    sqlite3_stmt *statement = reader->statements[FIND_ORDER];
    sql_bind_id(statement, 1, &id);
    int code = sqlite3_step(statement);
    lookup->found = code == SQLITE_ROW;
    int64_t position;
    return sql_finish(statement,
                      lookup->found ? take_order(statement, &lookup->order, &position) : code);
}

static int read_row(sql_connection *reader, stock_row *row)
{
    sqlite3_stmt *statement = reader->statements[READ_ROW];
    sql_bind_text(statement, 1, row->sku);
    int code = sqlite3_step(statement);
    if (code == SQLITE_ROW)
        sql_column_counts(statement, row);
    return sql_finish(statement, code);
}

static int read_mark(sql_connection *reader, log_mark *mark)
{
    sqlite3_stmt *statement = reader->statements[READ_MARK];
    int code = sqlite3_step(statement);
    mark->orders = sqlite3_column_int64(statement, 0);
    mark->cancels = sqlite3_column_int64(statement, 1);
    return sql_finish(statement, code);
}

static bool has_keys(const store_view *view)
{
    for (size_t i = 0; i < view->lookup_count; i++)
        if (view->lookups[i].key != NULL)
            return true;
    return false;
}

static store_status read_view(backend *base, store_view *view, int64_t deadline, cause *why)
{
    sql_connection *reader = begin_read(base, deadline, why);
    if (reader == NULL)
        return STORE_UNAVAILABLE;
    /* A refusal commits nothing, so only this keeps it from resting on a file that is gone. */
    if (sqlite_check_in_place(reader, why) != STORE_OK) {
        end_read(base, reader, SQLITE_OK, why);
        return STORE_UNAVAILABLE;
    }
    int code = SQLITE_OK;
    for (size_t i = 0; i < view->row_count && code == SQLITE_OK; i++)
        code = read_row(reader, &view->rows[i]);
    if (code == SQLITE_OK && has_keys(view))
        code = keys_catch_up(reader->keys);
    for (size_t i = 0; i < view->lookup_count && code == SQLITE_OK; i++)
        code = look_up(reader, &view->lookups[i]);
    return end_read(base, reader, code, why);
}

static store_status ping(backend *base, int64_t deadline, cause *why)
{
    sql_connection *reader = begin_read(base, deadline, why);
    if (reader == NULL)
        return STORE_UNAVAILABLE;
    store_status in_place = sqlite_check_in_place(reader, why);
    log_mark mark;
    store_status status = end_read(base, reader, read_mark(reader, &mark), why);
    return status != STORE_OK ? status : in_place;
}

static int list_rows(sql_connection *reader, stock_range *range)
{
    sqlite3_stmt *statement = reader->statements[LIST_ROWS];
    sql_bind_text(statement, 1, range->from);
    sqlite3_bind_int(statement, 2, range->includes_from);
    int code = SQLITE_ROW;
    range->count = 0;
    while (range->count < range->limit && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        stock_row *row = &range->rows[range->count++];
        sql_column_counts(statement, row);
        if (!column_sku(statement, 4, row->sku))
            return sql_finish(statement, SQLITE_CORRUPT);
    }
    return sql_finish(statement, code);
}

static store_status list_stock(backend *base, stock_range *range, int64_t deadline, cause *why)
{
    sql_connection *reader = begin_read(base, deadline, why);
    if (reader == NULL)
        return STORE_UNAVAILABLE;
    int code = read_mark(reader, &range->mark);
    return end_read(base, reader, code != SQLITE_OK ? code : list_rows(reader, range), why);
}

/* A cursor is the position of an order's last line. The scan starts on that line, to check it. */
static store_status list_orders(backend *base, int64_t *cursor, store_page *page, int64_t deadline,
                                cause *why)
{
    sql_connection *reader = begin_read(base, deadline, why);
    if (reader == NULL)
        return STORE_UNAVAILABLE;
    sqlite3_stmt *statement = reader->statements[LIST_ORDERS];
    sqlite3_bind_int64(statement, 1, *cursor - 1);
    int code = sqlite3_step(statement);
    bool known = *cursor == 0;
    if (!known && code == SQLITE_ROW) {
        order_record previous = {0};
        int64_t last_line = 0;
        code = take_order(statement, &previous, &last_line);
        free(previous.lines);
        known = last_line == *cursor;
    }
    while (known && code == SQLITE_ROW && page->count < page->limit)
        code = take_order(statement, &page->orders[page->count++], cursor);
    if (code == SQLITE_DONE)
        *cursor = 0;
    store_status status = end_read(base, reader, sql_finish(statement, code), why);
    return status == STORE_OK && !known ? STORE_BAD_CURSOR : status;
}

static store_status tally(backend *base, int which, int64_t *position, int64_t end,
                          const line_sink *sink, int64_t deadline, cause *why)
{
    sql_connection *reader = begin_read(base, deadline, why);
    if (reader == NULL)
        return STORE_UNAVAILABLE;
    sqlite3_stmt *statement = reader->statements[which];
    sqlite3_bind_int64(statement, 1, *position);
    sqlite3_bind_int64(statement, 2, end);
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        const char *sku = sqlite3_column_blob(statement, LINE_SKU);
        if (sku != NULL)
            sink->add(sink->context, sku, (size_t)sqlite3_column_bytes(statement, LINE_SKU),
                      sqlite3_column_int64(statement, LINE_QUANTITY));
    }
    *position = end;
    return end_read(base, reader, sql_finish(statement, code), why);
}

static store_status tally_orders(backend *base, int64_t *position, int64_t end,
                                 const line_sink *sink, int64_t deadline, cause *why)
{
    end = MIN(end, *position + LINES_A_TALLY);
    return tally(base, TALLY_ORDERS, position, end, sink, deadline, why);
}

static store_status tally_cancels(backend *base, int64_t *position, int64_t end,
                                  const line_sink *sink, int64_t deadline, cause *why)
{
    end = MIN(end, *position + CANCELS_A_TALLY);
    return tally(base, TALLY_CANCELS, position, end, sink, deadline, why);
}

int sqlite_set_up_reader(sqlite_store *self, sql_connection *reader)
{
    _Static_assert(STATEMENT_COUNT <= SQL_STATEMENTS_MAX, "raise SQL_STATEMENTS_MAX");
    int code = sql_prepare(reader->db, statement_texts, STATEMENT_COUNT, reader->statements);
    return code != SQLITE_OK ? code : keys_open(reader->db, &self->key_notes, &reader->keys);
}

void sqlite_offer_reads(backend *methods)
{
    methods->ping = ping;
    methods->read = read_view;
    methods->list_stock = list_stock;
    methods->list_orders = list_orders;
    methods->tally_orders = tally_orders;
    methods->tally_cancels = tally_cancels;
}
