/* The stores that shop trials run on, filled through the real API. Fails as the rig does. */
#ifndef LOADTEST_BENCH_STORES_H
#define LOADTEST_BENCH_STORES_H

#include "loadtest/bench/judge.h"
#include "loadtest/bench/wrk.h"

/* Its items are "item-1" and up, with more stock than any run can sell. */
typedef struct {
    const char *location; /* NULL until it is made */
    rig_redis *redis;     /* NULL for SQLite */
    int64_t items;
    const char *ids_file; /* of some of its orders, one a line */
    int64_t sold;         /* by the last audit, and the orders placed through this file since */
} bench_store;

/* A new store that lasts as long as `owner`, with no instance left running on it. */
bench_store bench_store_make(rig *owner, bool redis, int64_t items, int64_t orders);

/* Places `count` orders, and returns a file with the ids of all or, past 100,000, of a sample. */
const char *bench_store_place(bench_store *self, rig_shop *shop, int64_t count);

/* A load of requests.lua: a job of `count` requests or, with 0, one whose caller sets its seconds.
 */
bench_load bench_store_load(const bench_store *self, rig *r, const char *kind, const char *ids_file,
                            int64_t count);

/* Stops the shop's instances, which settles what is under way; then a new one audits the store.
 * The sample is marked unless the books balance and fit what was told. */
void bench_store_audit(bench_store *self, rig_shop *shop, bench_told told, bench_sample *sample);

#endif
