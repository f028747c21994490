/* A trial is one thing to time; a sample is what one run of it gave. Plain values.
 *
 *   goals.c names the trials -> command.c runs them in turns (shop_trials.c, lock_trials.c)
 *   -> judge.c holds the medians against the goals -> print.c */
#ifndef LOADTEST_BENCH_TRIAL_H
#define LOADTEST_BENCH_TRIAL_H

#include <stdbool.h>
#include <stddef.h>

#include "common/cause.h"

typedef enum {
    BENCH_NOTHING,
    /* On a shop of four instances. */
    BENCH_ORDERS,
    BENCH_KEYED_ORDERS,
    BENCH_SOLD_OUT,
    BENCH_ORDERS_IN_AUDITS,
    BENCH_ORDERS_IN_LISTS,
    BENCH_CARTS,
    BENCH_CANCELS,
    BENCH_READ_STOCK,
    BENCH_READ_ORDERS,
    BENCH_LIST_STOCK,
    BENCH_LIST_ORDERS,
    /* On one instance. */
    BENCH_AUDIT,
    BENCH_START_UP,
    BENCH_MEMORY,
    BENCH_IDLE,
    /* On a lock server alone. */
    BENCH_LOCKCORE,
    BENCH_BARE_LOOP,
    BENCH_SEMAPHORE,
    BENCH_HELD_LOCKS,
    BENCH_LOCKCORE_RUN
} bench_task;

/* All int, so that memcmp() compares two. */
typedef struct {
    int task;
    int connections;
    int spread;    /* orders go to every item of the store, not to one */
    int batch_one; /* the baseline: one order a hold */
    int redis_store;
    int full; /* the store has --items and --orders in it, not a few items and no history */
    int processes, threads;
    int one_lock; /* for all workers, not one each */
    int work_ms;
} bench_trial;

typedef enum {
    BENCH_RATE,
    BENCH_P99_MS,
    BENCH_LONGEST_MS,
    BENCH_TIME_MS,
    BENCH_LEAST_SHARE, /* the slowest worker's cycles over the mean */
    BENCH_MEGABYTES,
    BENCH_CPU_PERCENT, /* of one core */
    BENCH_FIGURES
} bench_figure;

/* From best to worst. */
typedef enum {
    BENCH_SOUND,
    BENCH_SPOILED, /* nothing broke, but the figures do not measure what they should */
    BENCH_BROKEN   /* the audit failed */
} bench_state;

typedef struct {
    double figures[BENCH_FIGURES]; /* NAN where the trial has none */
    bench_state state;
    cause why;
} bench_sample;

bench_sample bench_sample_blank(void);

/* Keeps the worst state, and the first reason given for it. */
void bench_sample_fault(bench_sample *self, bench_state state, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A few words that tell the trial from every other. */
void bench_trial_describe(const bench_trial *trial, char *text, size_t size);

#endif
