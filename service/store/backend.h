/* What SQLite and Redis each provide. Private to service/store/.
 *
 *   store_write -> writer.c (one group at a time) -> begin_group, commit_group, after_group
 *   store_audit -> audit.c  (short steps)         -> list_stock, tally_orders, tally_cancels
 *
 * Threads: any thread may call, but only one at a time is between begin_group and after_group.
 * Errors:  as in store.h, except that store.c frees what a failed read or list leaves behind. */
#ifndef SERVICE_STORE_BACKEND_H
#define SERVICE_STORE_BACKEND_H

#include "service/store/store.h"

/* One store_write call, in a list of those that share a sync. */
typedef struct commit_slot {
    const store_commit *commit;
    store_status status; /* out: STORE_OK, STORE_STALE or STORE_RACED */
    struct commit_slot *next;
} commit_slot;

/* Orders and cancels are two logs that only grow. A mark is how long each was at one moment. */
typedef struct {
    int64_t orders;
    int64_t cancels;
} log_mark;

typedef struct {
    const char *from;
    bool includes_from;
    size_t limit;
    stock_row *rows; /* out: the caller gives room for `limit` */
    size_t count;    /* out */
    log_mark mark;   /* out: of the same moment as the rows */
} stock_range;

/* Receives order lines. `sku` has no terminator. */
typedef struct {
    void (*add)(void *context, const char *sku, size_t sku_length, int64_t quantity);
    void *context;
} line_sink;

typedef struct backend backend;

/* One short step along a log: passes on the lines after *position, up to `end` at most, and moves
 * *position past them. */
typedef store_status backend_tally(backend *self, int64_t *position, int64_t end,
                                   const line_sink *sink, int64_t deadline, cause *why);

struct backend {
    void (*close)(backend *self);
    store_status (*ping)(backend *self, int64_t deadline, cause *why);
    store_status (*read)(backend *self, store_view *view, int64_t deadline, cause *why);

    /* Does the waiting that can be done before the group is chosen. Writes no commit. */
    store_status (*begin_group)(backend *self, int64_t deadline, cause *why);
    /* Follows a successful begin_group. On failure, that status stands for every member. */
    store_status (*commit_group)(backend *self, commit_slot *group, int64_t deadline, cause *why);
    /* Upkeep, once the members have their answers. May be NULL. */
    void (*after_group)(backend *self);

    store_status (*list_stock)(backend *self, stock_range *range, int64_t deadline, cause *why);
    /* Fills page->orders, which is zeroed room for page->limit, from after *cursor (0 at first).
     * Leaves the next page's cursor there, or 0 if there is none. */
    store_status (*list_orders)(backend *self, int64_t *cursor, store_page *page, int64_t deadline,
                                cause *why);
    backend_tally *tally_orders;
    backend_tally *tally_cancels;
};

store_status sqlite_backend_open(const store_options *options, backend **out, cause *why);
store_status redis_backend_open(const store_options *options, backend **out, cause *why);

/* Refusals that read the same on both stores. */

static inline store_status store_out_of_memory(cause *why)
{
    cause_set(why, "out of memory");
    return STORE_UNAVAILABLE;
}

static inline store_status store_too_new(int64_t found, int64_t known, cause *why)
{
    cause_set(why,
              "the store has format %lld, which is newer than this version's %lld: upgrade "
              "stocklockd",
              (long long)found, (long long)known);
    return STORE_UNAVAILABLE;
}

static inline store_status store_needs_safe_mode(cause *why)
{
    cause_set(why, "a safe mode created this store, and an unsafe --lock would spoil its books: "
                   "give that mode a store of its own");
    return STORE_UNAVAILABLE;
}

#endif
