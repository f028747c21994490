/* Idempotency keys, as one connection sees them. Use it on that connection's thread, and inside a
 * transaction that has called keys_catch_up. Functions return SQLite's codes. */
#ifndef SERVICE_STORE_SQLITE_KEYS_H
#define SERVICE_STORE_SQLITE_KEYS_H

#include <stdatomic.h>

#include "service/store/sqlite/connection.h"

/* What readers found missing, which spares the writer a second search of the index for the same
 * keys. Starts zeroed, and is shared by all connections to one store. */
#define KEY_NOTES 8192
typedef struct {
    _Atomic uint64_t slots[KEY_NOTES];
} key_notes;

/* Close it also after a failure, and before the connection. Closing NULL does nothing. */
int keys_open(sqlite3 *db, key_notes *notes, key_table **out);
void keys_close(key_table *self);

/* Learns of the keys that were committed since the last call. */
int keys_catch_up(key_table *self);

int keys_find(key_table *self, const char *key, bool *found, order_id *id);

/* Adds the keys of those orders that have one; none may exist yet. If this fails or is rolled
 * back, call keys_forget. */
int keys_add(key_table *self, const order_entry *orders, size_t count);
void keys_forget(key_table *self);

#endif
