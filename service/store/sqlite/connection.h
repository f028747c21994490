/* One SQLite connection, with the settings that all of them must have and its prepared statements.
 * One thread at a time. It must not move in memory once open. Functions return SQLite's codes. */
#ifndef SERVICE_STORE_SQLITE_CONNECTION_H
#define SERVICE_STORE_SQLITE_CONNECTION_H

#include <sqlite3.h>
#include <string.h>

#include "service/store/store.h"

#define SQL_STATEMENTS_MAX 16

typedef struct key_table key_table;

typedef struct {
    sqlite3 *db;
    key_table *keys; /* see keys.h; the user opens and closes it */
    sqlite3_stmt *statements[SQL_STATEMENTS_MAX];
    int64_t deadline; /* set by the user: when to stop waiting for another connection's lock */
    uint64_t jitter;
} sql_connection;

/* Close it also after a failure. Closing a zeroed connection does nothing. */
int sql_open(sql_connection *self, const char *path, int cache_kib, int64_t deadline);
void sql_close(sql_connection *self);

/* statements[i] becomes texts[i]. */
int sql_prepare(sqlite3 *db, const char *const *texts, size_t count, sqlite3_stmt **statements);

/* Runs a statement that gives no rows, and resets it. */
int sql_run(sqlite3_stmt *statement);

/* Resets a statement whose last step gave `code`. A row, or their end, becomes SQLITE_OK. */
int sql_finish(sqlite3_stmt *statement, int code);

int sql_exec(sql_connection *self, const char *text);

/* Ends the transaction, if a failure has not done so already. */
void sql_rollback(sql_connection *self);

/* Sleeps before the next try at a lock. False, at once, if the deadline has passed. */
bool sql_back_off(sql_connection *self, int tries);

/* STORE_OK for SQLITE_OK; otherwise STORE_UNAVAILABLE, with the cause. */
store_status sql_status(const sql_connection *self, int code, cause *why);

/* Reads available, sold, supplied and version from the first four columns. */
void sql_column_counts(sqlite3_stmt *statement, stock_row *row);

/* False if the column holds no id. */
bool sql_column_id(sqlite3_stmt *statement, int column, order_id *id);

/* These do not copy: the value must last until the statement is reset. */

static inline void sql_bind_text(sqlite3_stmt *statement, int index, const char *text)
{
    sqlite3_bind_text(statement, index, text, (int)strlen(text), SQLITE_STATIC);
}

static inline void sql_bind_id(sqlite3_stmt *statement, int index, const order_id *id)
{
    sqlite3_bind_blob(statement, index, id->bytes, sizeof id->bytes, SQLITE_STATIC);
}

#endif
