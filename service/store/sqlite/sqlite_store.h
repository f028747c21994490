/* The SQLite store's parts. Private to this folder; backend.h has the contracts. */
#ifndef SERVICE_STORE_SQLITE_SQLITE_STORE_H
#define SERVICE_STORE_SQLITE_SQLITE_STORE_H

#include <pthread.h>

#include "service/store/backend.h"
#include "service/store/sqlite/keys.h"

#define SQLITE_STORE_READERS 6

/* Every connection is opened at the start, so that running out of descriptors later is harmless. */
typedef struct {
    backend backend;
    key_notes key_notes;

    sql_connection writer;
    sql_connection checkpointer;
    int wal_pages;      /* as of this process's last commit */
    int tried_at_pages; /* wal_pages at its last checkpoint */

    sql_connection readers[SQLITE_STORE_READERS];
    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t reader_returned;
    sql_connection *idle_readers[SQLITE_STORE_READERS];
    size_t idle_count;
} sqlite_store;

/* format.c */
store_status sqlite_adopt_file(sql_connection *writer, bool safe_mode, cause *why);
store_status sqlite_check_format(int64_t format, cause *why);
store_status sqlite_check_in_place(sql_connection *connection, cause *why);

/* Each of these prepares its connections and fills in its share of `backend`. */
int sqlite_set_up_reader(sqlite_store *self, sql_connection *reader);
void sqlite_offer_reads(backend *methods);
int sqlite_set_up_writes(sqlite_store *self);
int sqlite_set_up_checkpoints(sqlite_store *self);

#endif
