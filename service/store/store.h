/* The stock store: SQLite or Redis behind one interface.
 *
 * Threads:   any thread may call, at the same time. Reads never wait for a commit.
 * Deadlines: instants on common/clock.h.
 * Errors:    on any status but STORE_OK, `why` has the cause and there is nothing to free. */
#ifndef SERVICE_STORE_STORE_H
#define SERVICE_STORE_STORE_H

#include "common/cause.h"
#include "service/shop.h"

typedef struct store store;

typedef enum {
    STORE_OK,
    STORE_STALE, /* commit: a row is not as its rule requires. Nothing was written */
    STORE_RACED, /* commit: a key is taken or an order already cancelled. Nothing was written */
    STORE_BAD_CURSOR,  /* list: `after` did not come from this store */
    STORE_UNAVAILABLE, /* nothing was or will be written */
    STORE_UNKNOWN      /* commit: it may have been written, or may be yet */
} store_status;

typedef struct {
    const char *location;    /* a file name or a Redis URL */
    const char *shop;        /* Redis: the name that keeps this shop's keys apart, in one slot */
    const char *ca_file;     /* Redis over TLS; may be NULL */
    bool safe_mode;          /* a store that a safe mode created refuses to open without this */
    bool risk_losing_orders; /* accept a Redis that can evict, or that answers before it syncs */
} store_options;

/* Creates or migrates the store, and refuses one of a newer format. */
store_status store_open(const store_options *options, store **out, cause *why);
void store_close(store *self);

/* Whether the store answers, for /readyz. */
store_status store_ping(store *self, int64_t deadline, cause *why);

typedef struct {
    const char *key; /* in: the idempotency key to look for, or NULL to look for order.id */
    bool found;
    order_record order; /* if found, the caller frees order.lines */
} order_lookup;

/* What a decision rests on. The caller fills each row's sku, and each lookup's key or id. */
typedef struct {
    stock_row *rows;
    size_t row_count;
    order_lookup *lookups;
    size_t lookup_count;
} store_view;

/* Fills the view from one moment of the store. A missing item is all zeros beside its sku. */
store_status store_read(store *self, store_view *view, int64_t deadline, cause *why);

typedef enum {
    STORE_FENCED, /* write only if every row is still as it was read: its version and its counts */
    STORE_BLIND,  /* write whatever the rows hold by now: this is how updates get lost */
    STORE_ATOMIC  /* ignore what was read: move `available` by supplied_delta - sold_delta, and
                     write only if that leaves it at 0 or more, and `supplied` within SUPPLIED_MAX */
} store_rule;

/* Under every rule the version rises, a missing row is created, and `sold` and `supplied` move by
 * their deltas. FENCED and BLIND write `available` as given. */
typedef struct {
    const stock_row *read;
    int64_t available;
    int64_t sold_delta;
    int64_t supplied_delta;
    bool overwrites; /* a PUT. ATOMIC then writes `available` too, and works out supplied_delta */
    stock_row after; /* out, under ATOMIC only: the row as committed */
} stock_change;

typedef struct {
    const order_record *order;
    const char *key; /* NULL if it has none; differs from every other key of the commit */
} order_entry;

/* All or nothing. Each SKU appears in one change at most. */
typedef struct {
    store_rule rule;
    stock_change *changes;
    size_t change_count;
    const order_entry *orders;
    size_t order_count;
    const order_record *const *cancels; /* each must be stored already, and not cancelled */
    size_t cancel_count;
} store_commit;

#define STORE_SETTLE_MS 1000

/* STORE_OK means on disk. Commits that arrive together share the process's one writer and one
 * sync, and succeed or fail each on its own. STORE_RACED is reported before STORE_STALE.
 * A commit that has not begun by `deadline` never will. One that has is given STORE_SETTLE_MS more
 * to learn its outcome from Redis; on SQLite it takes as long as the disk does. */
store_status store_write(store *self, const store_commit *commit, int64_t deadline, cause *why);

typedef struct {
    char after[SKU_MAX + 1]; /* in: "" or an earlier `next` */
    size_t limit;            /* in: 1 to PAGE_SIZE_MAX */
    char next[SKU_MAX + 1];  /* "" on the last page */
    size_t count;
    stock_row *rows;      /* store_list_stock, in byte order of SKU; the cursor is a SKU */
    order_record *orders; /* store_list_orders, as committed; the cursor is opaque ASCII */
} store_page;

store_status store_list_stock(store *self, store_page *page, int64_t deadline, cause *why);
store_status store_list_orders(store *self, store_page *page, int64_t deadline, cause *why);
void store_page_free(store_page *page);

/* `row->sold` is summed from the orders that are not cancelled, as of the moment of the row. */
typedef void store_audit_visitor(void *context, const stock_row *row);

/* Visits every item in byte order, or only `sku` unless it is NULL. It takes as long as the orders
 * are many, and holds up no commit. `patience_ms` bounds each wait for the store. Audits of every
 * item take turns, since each keeps a sum for every item. A failure can follow some visits. */
store_status store_audit(store *self, const char *sku, store_audit_visitor *visit, void *context,
                         int64_t patience_ms, cause *why);

#endif
