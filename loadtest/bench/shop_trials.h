/* The trials that run on a shop. One thread only. */
#ifndef LOADTEST_BENCH_SHOP_TRIALS_H
#define LOADTEST_BENCH_SHOP_TRIALS_H

#include "loadtest/bench/settings.h"
#include "loadtest/bench/stores.h"

/* The full stores take minutes to fill, so all runs share them. Start from zeroes. */
typedef struct {
    rig *rig;
    bench_store sqlite, redis;
} bench_full_stores;

/* Fills the store that `trial` needs, unless it needs none or that is done. */
void bench_full_stores_prepare(bench_full_stores *self, const bench_settings *settings,
                               const bench_trial *trial);
void bench_full_stores_close(bench_full_stores *self);

/* One run, on new instances with a new lock server and, unless the trial is `full`, a new store. */
bench_sample bench_run_shop_trial(const bench_settings *settings, const bench_trial *trial,
                                  bench_full_stores *full);

#endif
