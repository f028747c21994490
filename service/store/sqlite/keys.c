/* Keys are random, so a plain index would cost a commit one page for each of its keys, and that
 * several times what the orders cost. Instead a key is numbered and appended, and indexed later:
 *
 *   - Each connection keeps the hashes of the last WINDOW keys in memory.
 *   - After every STEP keys, the window's hashes in the next of SLICES ranges go into key_index,
 *     where they are neighbours and share pages.
 *
 * A slice's turn comes once in WINDOW keys, so each key is indexed before it leaves the window.
 * The hash and these three numbers are part of the store's format. */
#include "service/store/sqlite/keys.h"

#include <endian.h>
#include <stdlib.h>

#define STEP 256
#define SLICES 256
#define WINDOW (STEP * SLICES)

#define BUCKET_BITS 14
#define BUCKETS (1 << BUCKET_BITS)

enum {
    READ_SALT,
    READ_HASHES,
    FIND_INDEXED,
    CHECK_KEY,
    ADD_KEY,
    ADD_HASHES,
    ADD_TO_INDEX,
    STATEMENT_COUNT
};

static const char *const statement_texts[STATEMENT_COUNT] = {
    [READ_SALT] = "SELECT key_salt FROM shop",
    [READ_HASHES] =
        ("SELECT last_number, hashes FROM key_hashes WHERE last_number > "
         "max(?1, (SELECT max(last_number) FROM key_hashes) - ?2) ORDER BY last_number"),
    [FIND_INDEXED] = "SELECT number FROM key_index WHERE hash = ?1",
    [CHECK_KEY] = "SELECT order_id FROM idempotency_keys WHERE number = ?1 AND key = ?2",
    [ADD_KEY] = "INSERT INTO idempotency_keys VALUES (?1, ?2, ?3)",
    [ADD_HASHES] = "INSERT INTO key_hashes VALUES (?1, ?2)",
    [ADD_TO_INDEX] = "INSERT INTO key_index VALUES (?1, ?2)",
};

/* The keys of a bucket form a chain, newest first, that ends where it leaves the window. */
struct key_table {
    sqlite3_stmt *statements[STATEMENT_COUNT];
    sqlite3 *db;
    key_notes *notes;
    uint64_t salt;
    int64_t last;              /* the newest key's number; the first is 1 */
    int64_t newest[BUCKETS];   /* by the hash's top bits */
    uint32_t hashes[WINDOW];   /* by number % WINDOW */
    uint16_t distance[WINDOW]; /* back to the bucket's previous key, or 0 */
};

/* FNV-1a with a last mix. Salted, so that clients cannot prepare keys that share a bucket. */
static uint32_t hash_of(const key_table *self, const char *key)
{
    uint64_t hash = self->salt;
    for (; *key != '\0'; key++)
        hash = (hash ^ (unsigned char)*key) * UINT64_C(0x100000001b3);
    return (uint32_t)(((hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static size_t bucket_of(uint32_t hash)
{
    return hash >> (32 - BUCKET_BITS);
}

static void remember(key_table *self, uint32_t hash)
{
    int64_t number = ++self->last;
    int64_t *newest = &self->newest[bucket_of(hash)];
    self->hashes[number % WINDOW] = hash;
    self->distance[number % WINDOW] = (uint16_t)(number - *newest < WINDOW ? number - *newest : 0);
    *newest = number;
}

static bool in_window(const key_table *self, int64_t number)
{
    return number > 0 && number > self->last - WINDOW;
}

static int64_t previous(const key_table *self, int64_t number)
{
    uint16_t distance = self->distance[number % WINDOW];
    return distance != 0 ? number - distance : 0;
}

void keys_forget(key_table *self)
{
    self->last = 0;
    memset(self->newest, 0, sizeof self->newest);
}

int keys_catch_up(key_table *self)
{
    sqlite3_stmt *statement = self->statements[READ_HASHES];
    sqlite3_bind_int64(statement, 1, self->last);
    sqlite3_bind_int64(statement, 2, WINDOW);
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        const unsigned char *bytes = sqlite3_column_blob(statement, 1);
        size_t count = (size_t)sqlite3_column_bytes(statement, 1) / sizeof(uint32_t);
        int64_t before = sqlite3_column_int64(statement, 0) - (int64_t)count;
        if (bytes == NULL || before < self->last)
            return sql_finish(statement, SQLITE_CORRUPT);
        self->last = before;
        for (size_t i = 0; i < count; i++) {
            uint32_t stored;
            memcpy(&stored, bytes + i * sizeof stored, sizeof stored);
            remember(self, be32toh(stored));
        }
    }
    return sql_finish(statement, code);
}

/* Whether key `number`, whose hash matches, is really this key. */
static int check(key_table *self, int64_t number, const char *key, bool *found, order_id *id)
{
    sqlite3_stmt *statement = self->statements[CHECK_KEY];
    sqlite3_bind_int64(statement, 1, number);
    sql_bind_text(statement, 2, key);
    int code = sqlite3_step(statement);
    *found = code == SQLITE_ROW;
    return sql_finish(statement,
                      *found && !sql_column_id(statement, 0, id) ? SQLITE_CORRUPT : code);
}

/* A note is a hash and a count of steps: no key within that many steps of the first has the hash.
 * Only a reader may say so, since a writer's newest keys may yet be rolled back. */
static void note_absence(key_table *self, uint32_t hash)
{
    if (sqlite3_txn_state(self->db, NULL) == SQLITE_TXN_READ)
        atomic_store_explicit(&self->notes->slots[hash % KEY_NOTES],
                              (uint64_t)hash << 32 | (uint32_t)(self->last / STEP),
                              memory_order_relaxed);
}

static bool absent_before_window(const key_table *self, uint32_t hash)
{
    uint64_t note =
        atomic_load_explicit(&self->notes->slots[hash % KEY_NOTES], memory_order_relaxed);
    int64_t absent_up_to = note >> 32 == hash ? (int64_t)(note & UINT32_MAX) * STEP : 0;
    return absent_up_to >= self->last - WINDOW;
}

int keys_find(key_table *self, const char *key, bool *found, order_id *id)
{
    uint32_t hash = hash_of(self, key);
    bool hash_seen = false;
    int code = SQLITE_OK;
    *found = false;
    for (int64_t n = self->newest[bucket_of(hash)]; in_window(self, n); n = previous(self, n)) {
        if (self->hashes[n % WINDOW] != hash)
            continue;
        hash_seen = true;
        if ((code = check(self, n, key, found, id)) != SQLITE_OK || *found)
            return code;
    }
    if (absent_before_window(self, hash))
        return SQLITE_OK;
    sqlite3_stmt *statement = self->statements[FIND_INDEXED];
    sqlite3_bind_int64(statement, 1, (int32_t)hash);
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        hash_seen = true;
        code = check(self, sqlite3_column_int64(statement, 0), key, found, id);
        if (code != SQLITE_OK || *found)
            break;
    }
    if (code == SQLITE_DONE && !hash_seen)
        note_absence(self, hash);
    return sql_finish(statement, code);
}

static int index_slice(key_table *self, size_t slice)
{
    sqlite3_stmt *statement = self->statements[ADD_TO_INDEX];
    for (size_t i = 0; i < BUCKETS / SLICES; i++) {
        size_t bucket = slice * (BUCKETS / SLICES) + i;
        for (int64_t n = self->newest[bucket]; in_window(self, n); n = previous(self, n)) {
            sqlite3_bind_int64(statement, 1, (int32_t)self->hashes[n % WINDOW]);
            sqlite3_bind_int64(statement, 2, n);
            int code = sql_run(statement);
            if (code != SQLITE_OK)
                return code;
        }
    }
    return SQLITE_OK;
}

/* For the other connections: the hashes of the last `count` keys, which is STEP at most. */
static int publish_hashes(key_table *self, int64_t count)
{
    uint32_t stored[STEP];
    for (int64_t i = 0; i < count; i++)
        stored[i] = htobe32(self->hashes[(self->last - count + 1 + i) % WINDOW]);
    sqlite3_stmt *statement = self->statements[ADD_HASHES];
    sqlite3_bind_int64(statement, 1, self->last);
    sqlite3_bind_blob(statement, 2, stored, (int)count * (int)sizeof *stored, SQLITE_TRANSIENT);
    return sql_run(statement);
}

int keys_add(key_table *self, const order_entry *orders, size_t count)
{
    sqlite3_stmt *statement = self->statements[ADD_KEY];
    int64_t published = self->last;
    int code = SQLITE_OK;
    for (size_t i = 0; i < count && code == SQLITE_OK; i++) {
        if (orders[i].key == NULL)
            continue;
        remember(self, hash_of(self, orders[i].key));
        sqlite3_bind_int64(statement, 1, self->last);
        sql_bind_text(statement, 2, orders[i].key);
        sql_bind_id(statement, 3, &orders[i].order->id);
        code = sql_run(statement);
        if (code != SQLITE_OK || self->last % STEP != 0)
            continue;
        code = publish_hashes(self, self->last - published);
        published = self->last;
        if (code == SQLITE_OK)
            code = index_slice(self, (size_t)(self->last / STEP % SLICES));
    }
    return code == SQLITE_OK && published < self->last
               ? publish_hashes(self, self->last - published)
               : code;
}

int keys_open(sqlite3 *db, key_notes *notes, key_table **out)
{
    key_table *self = *out = calloc(1, sizeof *self);
    if (self == NULL)
        return SQLITE_NOMEM;
    self->db = db;
    self->notes = notes;
    int code = sql_prepare(db, statement_texts, STATEMENT_COUNT, self->statements);
    if (code != SQLITE_OK)
        return code;
    sqlite3_stmt *statement = self->statements[READ_SALT];
    code = sqlite3_step(statement);
    self->salt = (uint64_t)sqlite3_column_int64(statement, 0);
    return sql_finish(statement, code == SQLITE_DONE ? SQLITE_CORRUPT : code);
}

void keys_close(key_table *self)
{
    for (size_t i = 0; self != NULL && i < STATEMENT_COUNT; i++)
        sqlite3_finalize(self->statements[i]);
    free(self);
}
