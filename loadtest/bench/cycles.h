/* Workers that take and release locks as fast as they can. All libraries follow one protocol: each
 * process connects, all start together, warm up, and are timed over the same window. Inside the
 * lock a worker reads a counter, works, and writes the counter back one higher, so the counters
 * fall short of the cycles if two were ever inside at once. */
#ifndef LOADTEST_BENCH_CYCLES_H
#define LOADTEST_BENCH_CYCLES_H

#include "loadtest/bench/settings.h"
#include "loadtest/bench/trial.h"
#include "loadtest/bench/waits.h"
#include "loadtest/rig/process.h"

enum {
    BENCH_WORKERS_MAX = 64
};

/* The caller fills the first four and zeroes the rest. */
typedef struct {
    rig *rig;
    const bench_settings *settings;
    const bench_trial *trial;
    int redis_port;

    int64_t timed[BENCH_WORKERS_MAX]; /* each worker's cycles inside the window */
    bench_waits waits;                /* also those that outlast the window */
    int64_t cycles;                   /* the warm-up's too */
    int64_t counted;
    int64_t stale_tokens; /* holds whose token was no greater than the one before */
} bench_cycles;

/* For lockcore and the bare loop, in forked processes. False if a worker failed. */
bool bench_cycle_in_c(bench_cycles *run, cause *why);

/* For redis-semaphore, through peer/driver.js. False too if that is not installed. */
bool bench_cycle_in_node(bench_cycles *run, cause *why);

/* Sleeps through the window, so as to take no time from the workers, and waits for their end. */
bool bench_await_workers(const bench_cycles *run, rig_process *const *processes, int count,
                         int64_t timed_from, cause *why);

#endif
