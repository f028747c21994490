/* A group of commits is one transaction, with a savepoint around each. */
#include "service/store/sqlite/sqlite_store.h"

enum {
    BEGIN,
    COMMIT,
    SAVEPOINT,
    RELEASE,
    UNDO,
    READ_FORMAT,
    ADD_CANCEL,
    ADD_LINE,
    ADD_MANY_LINES,
    READ_ROW,
    ADD_ROW,
    CHANGE_ROW_AS_READ,
    CHANGE_ROW,
    STATEMENT_COUNT
};

#define LINE "(NULL, ?, ?, ?, ?)"
#define FOUR(rows) rows ", " rows ", " rows ", " rows
#define MANY_LINES 16

/* The three that write a row take the same ?1 to ?4. */
static const char *const statement_texts[STATEMENT_COUNT] = {
    [BEGIN] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
    [SAVEPOINT] = "SAVEPOINT member",
    [RELEASE] = "RELEASE member",
    [UNDO] = "ROLLBACK TO member",
    [READ_FORMAT] = "PRAGMA user_version",
    [ADD_CANCEL] = ("INSERT OR IGNORE INTO cancellations (order_id) "
                    "SELECT order_id FROM order_lines WHERE order_id = ?1 LIMIT 1"),
    [ADD_LINE] = ("INSERT INTO order_lines VALUES " LINE),
    /* OR FAIL spares the statement a journal of its own; the caller rolls back anyway. */
    [ADD_MANY_LINES] = ("INSERT OR FAIL INTO order_lines VALUES " FOUR(FOUR(LINE))),
    [READ_ROW] = "SELECT available, sold, supplied, version FROM stock WHERE sku = ?1",
    [ADD_ROW] = "INSERT OR IGNORE INTO stock VALUES (?1, ?2, ?3, ?4, 1)",
    [CHANGE_ROW_AS_READ] =
        ("UPDATE stock SET available = ?2, sold = sold + ?3, supplied = supplied + ?4, "
         "version = version + 1 "
         "WHERE sku = ?1 AND version = ?5 AND available = ?6 AND sold = ?7 AND supplied = ?8"),
    [CHANGE_ROW] = ("INSERT INTO stock VALUES (?1, ?2, ?3, ?4, 1) ON CONFLICT DO UPDATE SET "
                    "available = ?2, sold = sold + ?3, supplied = supplied + ?4, "
                    "version = version + 1"),
};

/* Stands beside SQLite's codes, which are not negative: a commit's condition does not hold. */
#define REFUSED (-1)

static int change_one_row(sql_connection *writer, sqlite3_stmt *statement)
{
    int code = sql_run(statement);
    return code == SQLITE_OK && sqlite3_changes(writer->db) == 0 ? REFUSED : code;
}

static int check_keys(sql_connection *writer, const store_commit *commit)
{
    bool caught_up = false;
    for (size_t i = 0; i < commit->order_count; i++) {
        const char *key = commit->orders[i].key;
        if (key == NULL)
            continue;
        bool taken = false;
        order_id owner;
        int code = caught_up ? SQLITE_OK : keys_catch_up(writer->keys);
        caught_up = true;
        if (code == SQLITE_OK)
            code = keys_find(writer->keys, key, &taken, &owner);
        if (code != SQLITE_OK || taken)
            return code != SQLITE_OK ? code : REFUSED;
    }
    return SQLITE_OK;
}

static int add_cancels(sql_connection *writer, const store_commit *commit)
{
    int code = SQLITE_OK;
    sqlite3_stmt *add_cancel = writer->statements[ADD_CANCEL];
    for (size_t i = 0; i < commit->cancel_count && code == SQLITE_OK; i++) {
        sql_bind_id(add_cancel, 1, &commit->cancels[i]->id);
        code = change_one_row(writer, add_cancel);
    }
    return code;
}

static int write_row(sql_connection *writer, sqlite3_stmt *statement, const stock_change *change)
{
    sql_bind_text(statement, 1, change->read->sku);
    sqlite3_bind_int64(statement, 2, change->available);
    sqlite3_bind_int64(statement, 3, change->sold_delta);
    sqlite3_bind_int64(statement, 4, change->supplied_delta);
    return change_one_row(writer, statement);
}

static int change_fenced(sql_connection *writer, const stock_change *change)
{
    const stock_row *read = change->read;
    if (read->version == 0)
        return write_row(writer, writer->statements[ADD_ROW], change);
    sqlite3_stmt *statement = writer->statements[CHANGE_ROW_AS_READ];
    sqlite3_bind_int64(statement, 5, (int64_t)read->version);
    sqlite3_bind_int64(statement, 6, read->available);
    sqlite3_bind_int64(statement, 7, read->sold);
    sqlite3_bind_int64(statement, 8, read->supplied);
    return write_row(writer, statement, change);
}

static int change_atomically(sql_connection *writer, stock_change *change)
{
    stock_row row = {0};
    memcpy(row.sku, change->read->sku, sizeof row.sku);
    sqlite3_stmt *statement = writer->statements[READ_ROW];
    sql_bind_text(statement, 1, row.sku);
    int code = sqlite3_step(statement);
    if (code == SQLITE_ROW)
        sql_column_counts(statement, &row);
    if ((code = sql_finish(statement, code)) != SQLITE_OK)
        return code;

    stock_change actual = *change;
    if (change->overwrites)
        actual.supplied_delta = change->available - row.available + change->sold_delta;
    actual.available = row.available + actual.supplied_delta - change->sold_delta;
    row.available = actual.available;
    row.sold += actual.sold_delta;
    row.supplied += actual.supplied_delta;
    row.version++;
    if (row.available < 0 || row.supplied > SUPPLIED_MAX)
        return REFUSED;
    change->after = row;
    return write_row(writer, writer->statements[CHANGE_ROW], &actual);
}

static int change_stock(sql_connection *writer, const store_commit *commit)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < commit->change_count && code == SQLITE_OK; i++) {
        stock_change *change = &commit->changes[i];
        if (commit->rule == STORE_FENCED)
            code = change_fenced(writer, change);
        else if (commit->rule == STORE_ATOMIC)
            code = change_atomically(writer, change);
        else
            code = write_row(writer, writer->statements[CHANGE_ROW], change);
    }
    return code;
}

static int add_orders(sql_connection *writer, const store_commit *commit)
{
    size_t unwritten = 0;
    for (size_t i = 0; i < commit->order_count; i++)
        unwritten += commit->orders[i].order->line_count;

    int code = SQLITE_OK;
    int bound = 0;
    for (size_t i = 0; i < commit->order_count; i++) {
        const order_record *order = commit->orders[i].order;
        for (size_t line = 0; line < order->line_count && code == SQLITE_OK; line++) {
            bool many = unwritten >= MANY_LINES;
            sqlite3_stmt *statement = writer->statements[many ? ADD_MANY_LINES : ADD_LINE];
            sql_bind_id(statement, ++bound, &order->id);
            sqlite3_bind_int64(statement, ++bound, (int64_t)order->token);
            sql_bind_text(statement, ++bound, order->lines[line].sku);
            sqlite3_bind_int64(statement, ++bound, order->lines[line].quantity);
            if (bound == sqlite3_bind_parameter_count(statement)) {
                code = sql_run(statement);
                unwritten -= many ? MANY_LINES : 1;
                bound = 0;
            }
        }
    }
    return code != SQLITE_OK ? code : keys_add(writer->keys, commit->orders, commit->order_count);
}

/* After REFUSED, the caller undoes what was written so far, which includes no key. */
static int apply(sql_connection *writer, commit_slot *member)
{
    member->status = STORE_RACED;
    int code = check_keys(writer, member->commit);
    if (code == SQLITE_OK)
        code = add_cancels(writer, member->commit);
    if (code != SQLITE_OK)
        return code;
    member->status = STORE_STALE;
    code = change_stock(writer, member->commit);
    if (code != SQLITE_OK)
        return code;
    member->status = STORE_OK;
    return add_orders(writer, member->commit);
}

static int apply_each(sql_connection *writer, commit_slot *group)
{
    int code = SQLITE_OK;
    for (commit_slot *member = group; member != NULL && code == SQLITE_OK; member = member->next) {
        code = sql_run(writer->statements[SAVEPOINT]);
        if (code == SQLITE_OK)
            code = apply(writer, member);
        if (code == REFUSED)
            code = sql_run(writer->statements[UNDO]);
        if (code == SQLITE_OK)
            code = sql_run(writer->statements[RELEASE]);
    }
    return code;
}

/* A write that failed leaves the log without a whole commit record, so recovery drops it. After
 * any other failure, a failed sync above all, the record may be there for recovery to find. */
static store_status end_transaction(sql_connection *writer, cause *why)
{
    int code = sql_run(writer->statements[COMMIT]);
    store_status status = sql_status(writer, code, why);
    return code == SQLITE_OK || code == SQLITE_FULL || code == SQLITE_IOERR_WRITE ? status
                                                                                  : STORE_UNKNOWN;
}

static store_status commit_group(backend *base, commit_slot *group, int64_t deadline, cause *why)
{
    (void)deadline; /* the lock is held: there is only the disk left to wait for */
    sql_connection *writer = &((sqlite_store *)base)->writer;
    /* A savepoint copies each page that it changes, which a lone commit can do without. */
    int code = group->next == NULL ? apply(writer, group) : apply_each(writer, group);
    store_status status = STORE_OK;
    if (code == SQLITE_OK)
        status = end_transaction(writer, why);
    else if (code != REFUSED)
        status = sql_status(writer, code, why);
    sql_rollback(writer);
    if (status != STORE_OK)
        keys_forget(writer->keys);
    return status;
}

/* A newer instance may have migrated the file since this one opened it. */
static store_status check_format(sql_connection *writer, cause *why)
{
    sqlite3_stmt *statement = writer->statements[READ_FORMAT];
    int code = sqlite3_step(statement);
    int64_t format = sqlite3_column_int64(statement, 0);
    code = sql_finish(statement, code);
    return code != SQLITE_OK ? sql_status(writer, code, why) : sqlite_check_format(format, why);
}

static store_status begin_group(backend *base, int64_t deadline, cause *why)
{
    sql_connection *writer = &((sqlite_store *)base)->writer;
    writer->deadline = deadline;
    store_status status = sqlite_check_in_place(writer, why);
    if (status == STORE_OK)
        status = sql_status(writer, sql_run(writer->statements[BEGIN]), why);
    if (status == STORE_OK)
        status = check_format(writer, why);
    if (status != STORE_OK)
        sql_rollback(writer);
    return status;
}

int sqlite_set_up_writes(sqlite_store *self)
{
    _Static_assert(STATEMENT_COUNT <= SQL_STATEMENTS_MAX, "raise SQL_STATEMENTS_MAX");
    self->backend.begin_group = begin_group;
    self->backend.commit_group = commit_group;
    sql_connection *writer = &self->writer;
    int code = sql_prepare(writer->db, statement_texts, STATEMENT_COUNT, writer->statements);
    return code != SQLITE_OK ? code : keys_open(writer->db, &self->key_notes, &writer->keys);
}
