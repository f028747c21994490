#include "service/store/sqlite/connection.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/random.h"

/* Over this many tries, some 50 ms, the lock's holder is likely to be at work and not frozen. */
#define EAGER_TRIES 250

/* SQLite's lock has no queue, and its own handler soon sleeps 100 ms at a time, so that old waiters
 * starve. Short, even sleeps give every process the same chance. */
bool sql_back_off(sql_connection *self, int tries)
{
    int64_t now = clock_now();
    if (now >= self->deadline)
        return false;
    int64_t longest_us = tries < EAGER_TRIES ? 250 : 2000;
    int64_t pause = random_between(&self->jitter, 30, longest_us) * NS_PER_US;
    clock_sleep_until(clock_earlier(now + pause, self->deadline));
    return true;
}

static int on_busy(void *self, int tries)
{
    return sql_back_off(self, tries);
}

int sql_open(sql_connection *self, const char *path, int cache_kib, int64_t deadline)
{
    *self = (sql_connection){.deadline = deadline, .jitter = (uint64_t)clock_now()};
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(path, &self->db, flags, NULL);
    if (code != SQLITE_OK)
        return code;
    sqlite3_extended_result_codes(self->db, 1);
    sqlite3_busy_handler(self->db, on_busy, self);
    /* Automatic checkpoints are unsafe (see checkpoint.c). Temporary files would need descriptors,
     * which may have run out by then. fullfsync matters where fsync stops at the drive's cache. */
    char settings[200];
    snprintf(settings, sizeof settings,
             "PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
             "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -%d",
             cache_kib);
    return sql_exec(self, settings);
}

void sql_close(sql_connection *self)
{
    for (size_t i = 0; i < SQL_STATEMENTS_MAX; i++)
        sqlite3_finalize(self->statements[i]);
    sqlite3_close(self->db);
}

int sql_prepare(sqlite3 *db, const char *const *texts, size_t count, sqlite3_stmt **statements)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < count && code == SQLITE_OK; i++)
        code =
            sqlite3_prepare_v3(db, texts[i], -1, SQLITE_PREPARE_PERSISTENT, &statements[i], NULL);
    return code;
}

int sql_finish(sqlite3_stmt *statement, int code)
{
    sqlite3_reset(statement);
    return code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK : code;
}

int sql_run(sqlite3_stmt *statement)
{
    return sql_finish(statement, sqlite3_step(statement));
}

int sql_exec(sql_connection *self, const char *text)
{
    return sqlite3_exec(self->db, text, NULL, NULL, NULL);
}

void sql_rollback(sql_connection *self)
{
    if (!sqlite3_get_autocommit(self->db))
        sql_exec(self, "ROLLBACK");
}

store_status sql_status(const sql_connection *self, int code, cause *why)
{
    if (code == SQLITE_OK)
        return STORE_OK;
    int kind = code & 0xff;
    const char *message = sqlite3_extended_errcode(self->db) == code ? sqlite3_errmsg(self->db)
                                                                     : sqlite3_errstr(code);
    int system_error = sqlite3_system_errno(self->db);
    if (kind == SQLITE_BUSY)
        cause_set(why, "another process kept the SQLite store locked until the time ran out");
    else if (code == SQLITE_IOERR_WRITE)
        cause_set(why, "SQLite cannot write: the disk is full, over a limit, or failing");
    else if (kind == SQLITE_CANTOPEN && system_error != 0)
        cause_set(why, "SQLite: %s: %s", message, strerror(system_error));
    else
        cause_set(why, "SQLite: %s", message);
    return STORE_UNAVAILABLE;
}

bool sql_column_id(sqlite3_stmt *statement, int column, order_id *id)
{
    const void *bytes = sqlite3_column_blob(statement, column);
    if (bytes == NULL || sqlite3_column_bytes(statement, column) != sizeof id->bytes)
        return false;
    memcpy(id->bytes, bytes, sizeof id->bytes);
    return true;
}

void sql_column_counts(sqlite3_stmt *statement, stock_row *row)
{
    row->available = sqlite3_column_int64(statement, 0);
    row->sold = sqlite3_column_int64(statement, 1);
    row->supplied = sqlite3_column_int64(statement, 2);
    row->version = (uint64_t)sqlite3_column_int64(statement, 3);
}
