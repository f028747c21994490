/* Decides whether a file is a store that this version may use, and creates or migrates it. */
#include <stdio.h>

#include "service/store/sqlite/sqlite_store.h"

#define APPLICATION_ID 0x53744c6b /* "StLk" */

extern const char embedded_schema_sqlite_001_shop_sql[];

/* Entry N takes a store from format N to N + 1. */
static const char *const migrations[] = {embedded_schema_sqlite_001_shop_sql};

#define FORMAT ((int64_t)(sizeof migrations / sizeof *migrations))

store_status sqlite_check_format(int64_t format, cause *why)
{
    return format > FORMAT ? store_too_new(format, FORMAT, why) : STORE_OK;
}

store_status sqlite_check_in_place(sql_connection *connection, cause *why)
{
    int moved = 0;
    sqlite3_file_control(connection->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (!moved)
        return STORE_OK;
    cause_set(why, "the store's file was deleted, moved or replaced: restart this instance");
    return STORE_UNAVAILABLE;
}

/* Reads the first `count` columns of the first row. */
static int query(sql_connection *connection, const char *text, int64_t *values, int count)
{
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(connection->db, text, -1, &statement, NULL);
    if (code == SQLITE_OK && sqlite3_step(statement) == SQLITE_ROW)
        for (int i = 0; i < count; i++)
            values[i] = sqlite3_column_int64(statement, i);
    return code != SQLITE_OK ? code : sqlite3_finalize(statement);
}

/* An empty file has format 0. */
static store_status read_format(sql_connection *connection, int64_t *format, cause *why)
{
    int64_t found[3] = {0};
    int code = query(connection,
                     "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
                     "FROM pragma_application_id, pragma_user_version",
                     found, 3);
    if (code != SQLITE_OK)
        return sql_status(connection, code, why);
    bool empty = found[0] == 0 && found[1] == 0 && found[2] == 0;
    if (!empty && (found[0] != APPLICATION_ID || found[1] < 1)) {
        cause_set(why, "this SQLite file is not a Stocklock store");
        return STORE_UNAVAILABLE;
    }
    *format = found[1];
    return sqlite_check_format(*format, why);
}

static int note_wal(void *is_wal, int count, char **values, char **names)
{
    (void)names;
    *(bool *)is_wal = count == 1 && strcmp(values[0], "wal") == 0;
    return 0;
}

/* When several processes ask at once, SQLite says BUSY without calling the busy handler. */
static store_status switch_to_wal(sql_connection *connection, cause *why)
{
    /* A commit logs every page that it touches whole, and most hold only a row or two of it. This
     * has no effect on a file that exists. */
    sql_exec(connection, "PRAGMA page_size = 2048");
    bool is_wal = false;
    int code;
    int tries = 0;
    do
        code = sqlite3_exec(connection->db, "PRAGMA journal_mode = WAL", note_wal, &is_wal, NULL);
    while ((code & 0xff) == SQLITE_BUSY && sql_back_off(connection, tries++));
    if (code != SQLITE_OK || is_wal)
        return sql_status(connection, code, why);
    cause_set(why, "SQLite cannot keep a write-ahead log here: use a local file system");
    return STORE_UNAVAILABLE;
}

static int apply_migrations(sql_connection *connection, int64_t from, bool safe_mode)
{
    int code = SQLITE_OK;
    for (int64_t format = from; format < FORMAT && code == SQLITE_OK; format++)
        code = sql_exec(connection, migrations[format]);
    char text[120];
    if (code == SQLITE_OK && from == 0) {
        snprintf(text, sizeof text,
                 "PRAGMA application_id = %d; INSERT INTO shop VALUES (%d, random())",
                 APPLICATION_ID, safe_mode);
        code = sql_exec(connection, text);
    }
    snprintf(text, sizeof text, "PRAGMA user_version = %d; COMMIT", (int)FORMAT);
    return code != SQLITE_OK ? code : sql_exec(connection, text);
}

/* The format is read again under the write lock, since another process may have come first. */
static store_status migrate(sql_connection *connection, bool safe_mode, cause *why)
{
    int64_t format = 0;
    store_status status = sql_status(connection, sql_exec(connection, "BEGIN IMMEDIATE"), why);
    if (status == STORE_OK)
        status = read_format(connection, &format, why);
    if (status == STORE_OK && format < FORMAT)
        status = sql_status(connection, apply_migrations(connection, format, safe_mode), why);
    sql_rollback(connection);
    return status;
}

/* A file that is refused stays as it was. One that is up to date needs no write lock, so an
 * instance can start beside a frozen one. */
store_status sqlite_adopt_file(sql_connection *writer, bool safe_mode, cause *why)
{
    if (sqlite3_db_readonly(writer->db, "main")) {
        cause_set(why, "the file is read-only");
        return STORE_UNAVAILABLE;
    }
    int64_t format = 0;
    store_status status = read_format(writer, &format, why);
    if (status == STORE_OK)
        status = switch_to_wal(writer, why);
    if (status == STORE_OK && format < FORMAT)
        status = migrate(writer, safe_mode, why);
    if (status != STORE_OK || safe_mode)
        return status;
    int64_t created_safe = 1;
    int code = query(writer, "SELECT created_by_safe_mode FROM shop", &created_safe, 1);
    if (code != SQLITE_OK)
        return sql_status(writer, code, why);
    return created_safe ? store_needs_safe_mode(why) : STORE_OK;
}
