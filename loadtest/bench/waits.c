#include "loadtest/bench/waits.h"

#include <math.h>

void bench_waits_add(bench_waits *self, int64_t microseconds, int64_t count)
{
    int64_t value = microseconds < 0 ? 0 : microseconds > UINT32_MAX ? UINT32_MAX : microseconds;
    int64_t doublings = 0;
    for (; value >= 2 * BENCH_WAIT_STEPS; value /= 2)
        doublings++;
    self->counts[doublings * BENCH_WAIT_STEPS + value] += count;
}

void bench_waits_merge(bench_waits *self, const bench_waits *other)
{
    for (int bucket = 0; bucket < BENCH_WAIT_BUCKETS; bucket++)
        self->counts[bucket] += other->counts[bucket];
}

static int64_t longest_in(int bucket)
{
    int doublings = bucket < 2 * BENCH_WAIT_STEPS ? 0 : bucket / BENCH_WAIT_STEPS - 1;
    return ((int64_t)(bucket - doublings * BENCH_WAIT_STEPS + 1) << doublings) - 1;
}

double bench_waits_percentile_ms(const bench_waits *self, int percent)
{
    int64_t all = 0, seen = 0;
    for (int bucket = 0; bucket < BENCH_WAIT_BUCKETS; bucket++)
        all += self->counts[bucket];
    for (int bucket = 0; bucket < BENCH_WAIT_BUCKETS; bucket++) {
        seen += self->counts[bucket];
        if (seen > 0 && seen * 100 >= all * percent)
            return (double)longest_in(bucket) / 1000;
    }
    return NAN;
}
