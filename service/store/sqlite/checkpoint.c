/* Keeps the write-ahead log short.
 *
 * In SQLite before 3.51.3, a checkpoint that races another connection's commit can lose commits and
 * corrupt the file. The rule that avoids it: no automatic checkpoints, and a checkpoint only while
 * the write lock is held. One connection cannot do both, so there are two. */
#include "common/clock.h"
#include "service/store/sqlite/sqlite_store.h"

#define CHECKPOINT_AT_PAGES 4000

/* While a reader keeps the log from starting over, try again only this often. */
#define RETRY_EVERY_PAGES 100

/* The store's own reads are short enough to wait for. Someone's backup is not. */
#define PATIENCE_MS 3

/* Above the log's usual size, since overwriting a file syncs faster than growing it. */
#define WAL_SIZE_KEPT "16777216"

static int note_wal_size(void *context, sqlite3 *db, const char *name, int pages)
{
    (void)db;
    (void)name;
    sqlite_store *self = context;
    if (pages < self->wal_pages)
        self->tried_at_pages = 0;
    self->wal_pages = pages;
    return SQLITE_OK;
}

static void copy_log_to_file(sql_connection *checkpointer)
{
    int pages, copied, code;
    checkpointer->deadline = clock_after_ms(PATIENCE_MS);
    do
        code = sqlite3_wal_checkpoint_v2(checkpointer->db, "main", SQLITE_CHECKPOINT_PASSIVE,
                                         &pages, &copied);
    while (code == SQLITE_OK && copied < pages && sql_back_off(checkpointer, 0));
}

/* A failure here loses nothing: the commits stay in the log, and a later one tries again. */
static void checkpoint_if_due(backend *base)
{
    sqlite_store *self = (sqlite_store *)base;
    if (self->wal_pages < CHECKPOINT_AT_PAGES ||
        self->wal_pages < self->tried_at_pages + RETRY_EVERY_PAGES)
        return;
    /* No waiting for the lock: whoever has it will find the log just as long. */
    self->writer.deadline = 0;
    if (sql_exec(&self->writer, "BEGIN IMMEDIATE") != SQLITE_OK)
        return;
    copy_log_to_file(&self->checkpointer);
    sql_rollback(&self->writer);
    self->tried_at_pages = self->wal_pages;
}

int sqlite_set_up_checkpoints(sqlite_store *self)
{
    self->backend.after_group = checkpoint_if_due;
    sqlite3_wal_hook(self->writer.db, note_wal_size, self);
    int code = sql_exec(&self->writer, "PRAGMA journal_size_limit = " WAL_SIZE_KEPT);
    /* A connection opens the log at its first read, and cannot checkpoint before. */
    return code != SQLITE_OK ? code : sql_exec(&self->checkpointer, "SELECT * FROM shop");
}
