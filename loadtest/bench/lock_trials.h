/* The trials that need a lock server and no shop. Call from a process without other threads. */
#ifndef LOADTEST_BENCH_LOCK_TRIALS_H
#define LOADTEST_BENCH_LOCK_TRIALS_H

#include "loadtest/bench/settings.h"
#include "loadtest/bench/trial.h"

/* One run, on a Redis of its own. */
bench_sample bench_run_lock_trial(const bench_settings *settings, const bench_trial *trial);

#endif
