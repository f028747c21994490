/* What the store tests share: a store of either kind, and short ways to use it. Functions that do
 * not return a status assert that all went well, so they are not for threads or child processes. */
#ifndef TESTS_STORE_BOOKS_H
#define TESTS_STORE_BOOKS_H

#include "loadtest/rig/redis.h"
#include "service/store/store.h"
#include "tests/support/suite.h"

/* A loop test's _i. */
enum {
    ON_SQLITE,
    ON_REDIS,
    STORE_KINDS
};

/* A deadline that a busy machine meets. */
#define IN_TIME clock_after_ms(20000)

#define ASSERT_CAUSE(why, words)                                                                   \
    ck_assert_msg(strstr((why).text, words) != NULL, "\"%s\" lacks \"%s\"", (why).text, words)

typedef struct {
    rig *rig;
    rig_redis *redis; /* NULL on SQLite */
    store_options options;
    store *store; /* NULL until books_open */
} books;

books books_prepare(int kind);
store *books_open(const store_options *options);
books books_start(int kind); /* both of the above */
void books_end(books *b);

/* Asserts that the store does not open, and returns the cause. */
cause books_refusal(const store_options *options);

stock_row books_row(store *s, const char *sku);
void books_put(store *s, const char *sku, int64_t available);

/* One fenced single-line order. It points into itself, so it must stay where it is. */
typedef struct {
    stock_row read;
    stock_change change;
    order_line line;
    order_record order;
    order_entry entry;
    store_commit commit;
} sale;

/* Reads the row and decides to sell `quantity`, however many there are. */
store_status sale_prepare(sale *self, store *s, const char *sku, int64_t quantity, const char *key);

/* Read and commit, until the commit is not stale. */
store_status books_sell(store *s, const char *sku, int64_t quantity, order_id *id);
store_status books_cancel(store *s, const order_id *id);

/* `count` orders of one unit in one commit. */
store_status books_sell_many(store *s, const char *sku, size_t count, cause *why);

bool books_has_order(store *s, const order_id *id);
size_t books_order_count(store *s);

/* Audits every item, asserts that none has drifted, and returns the units sold. */
int64_t books_audit(store *s);

#endif
