/* A histogram of waits, of fixed size so that it fits in shared memory. Start from zeroes. */
#ifndef LOADTEST_BENCH_WAITS_H
#define LOADTEST_BENCH_WAITS_H

#include <stdint.h>

enum {
    BENCH_WAIT_STEPS = 64, /* buckets to each doubling */
    BENCH_WAIT_BUCKETS = 27 * BENCH_WAIT_STEPS
};

typedef struct {
    int64_t counts[BENCH_WAIT_BUCKETS];
} bench_waits;

void bench_waits_add(bench_waits *self, int64_t microseconds, int64_t count);
void bench_waits_merge(bench_waits *self, const bench_waits *other);

/* The wait that `percent` of all do not exceed: never too low, and at most 1/64 too high. NAN if
 * there are none. */
double bench_waits_percentile_ms(const bench_waits *self, int percent);

#endif
