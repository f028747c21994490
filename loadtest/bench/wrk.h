/* Runs wrk against a shop, with one thread for each instance. Fails as the rig does. */
#ifndef LOADTEST_BENCH_WRK_H
#define LOADTEST_BENCH_WRK_H

#include "loadtest/rig/shop.h"

typedef struct {
    const char *script;       /* its text */
    const char *arguments[4]; /* for the script; NULL where there are fewer */
    int connections;
    int64_t seconds;  /* for a job, a limit */
    int64_t job_size; /* if above 0, the script stops by itself after that many requests */
} bench_load;

typedef struct {
    bench_load load;
    rig_process *process;
    int threads;
} bench_wrk;

typedef struct {
    int64_t answered; /* with any status */
    int64_t refused;  /* of those, with 400 or above */
    int64_t failed;   /* broken connections and timeouts */
    double per_second, p99_ms, longest_ms;
    bool saw_unbalanced_audit;
} bench_answers;

bench_wrk bench_wrk_start(rig_shop *shop, const bench_load *load);

/* Ends the load early; bench_wrk_finish() still reports. */
void bench_wrk_interrupt(const bench_wrk *self);
bench_answers bench_wrk_finish(const bench_wrk *self);

bench_answers bench_wrk_run(rig_shop *shop, const bench_load *load);

#endif
