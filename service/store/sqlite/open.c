#include <stdlib.h>

#include "common/clock.h"
#include "service/store/sqlite/sqlite_store.h"

#define OPEN_PATIENCE_MS 10000

/* A connection drops its cache whenever another one commits, so more would buy little. */
#define WRITER_CACHE_KIB 1024
#define READER_CACHE_KIB 256

/* The last connection to close checkpoints and removes the WAL. That keeps the rule of
 * checkpoint.c: SQLite does it only under an exclusive lock on the file, when no other connection
 * is open that could commit. */
static void close_store(backend *base)
{
    sqlite_store *self = (sqlite_store *)base;
    for (size_t i = 0; i < SQLITE_STORE_READERS; i++) {
        keys_close(self->readers[i].keys);
        sql_close(&self->readers[i]);
    }
    sql_close(&self->checkpointer);
    keys_close(self->writer.keys);
    sql_close(&self->writer);
    pthread_cond_destroy(&self->reader_returned);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

static store_status open_writer(sqlite_store *self, const store_options *options, int64_t deadline,
                                cause *why)
{
    sql_connection *writer = &self->writer;
    int code = sql_open(writer, options->location, WRITER_CACHE_KIB, deadline);
    if (code != SQLITE_OK)
        return sql_status(writer, code, why);
    store_status status = sqlite_adopt_file(writer, options->safe_mode, why);
    return status != STORE_OK ? status : sql_status(writer, sqlite_set_up_writes(self), why);
}

static store_status open_others(sqlite_store *self, const char *path, int64_t deadline, cause *why)
{
    int code = sql_open(&self->checkpointer, path, READER_CACHE_KIB, deadline);
    if (code == SQLITE_OK)
        code = sqlite_set_up_checkpoints(self);
    if (code != SQLITE_OK)
        return sql_status(&self->checkpointer, code, why);
    for (size_t i = 0; i < SQLITE_STORE_READERS; i++) {
        sql_connection *reader = &self->readers[i];
        code = sql_open(reader, path, READER_CACHE_KIB, deadline);
        if (code == SQLITE_OK)
            code = sqlite_set_up_reader(self, reader);
        if (code != SQLITE_OK)
            return sql_status(reader, code, why);
        self->idle_readers[self->idle_count++] = reader;
    }
    return STORE_OK;
}

store_status sqlite_backend_open(const store_options *options, backend **out, cause *why)
{
    const char *path = options->location;
    sqlite_store *self = calloc(1, sizeof *self);
    if (self == NULL)
        return store_out_of_memory(why);
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->reader_returned, NULL);
    self->backend.close = close_store;
    sqlite_offer_reads(&self->backend);

    int64_t deadline = clock_after_ms(OPEN_PATIENCE_MS);
    cause reason;
    if (open_writer(self, options, deadline, &reason) != STORE_OK ||
        open_others(self, path, deadline, &reason) != STORE_OK) {
        cause_set(why, "%s: %s", path, reason.text);
        close_store(&self->backend);
        return STORE_UNAVAILABLE;
    }
    *out = &self->backend;
    return STORE_OK;
}
