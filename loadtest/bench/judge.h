/* From samples to a verdict for each goal. No I/O. */
#ifndef LOADTEST_BENCH_JUDGE_H
#define LOADTEST_BENCH_JUDGE_H

#include <stdint.h>

#include "loadtest/bench/goals.h"

enum {
    BENCH_ROUNDS_MAX = 25
};

typedef struct {
    bench_trial trial;
    int count;
    bench_sample samples[BENCH_ROUNDS_MAX];
} bench_series;

/* The chosen goals, and each trial that they need, once. Large: keep it off the stack. */
typedef struct {
    size_t goal_count, series_count;
    bench_goal goals[BENCH_GOALS_MAX];
    bench_series series[2 * BENCH_GOALS_MAX];
} bench_plan;

/* `names` as for bench_goals_choose(). `plan` starts out zeroed. */
bool bench_plan_make(bench_plan *plan, const char *names, cause *why);

/* NAN if there is no run, or if any run is unsound: its figure must not hide in a median. */
double bench_median(const bench_series *series, bench_figure figure);

typedef enum {
    BENCH_UNMEASURED,
    BENCH_SHOWN, /* there is no goal */
    BENCH_MET,
    BENCH_MISSED
} bench_verdict;

typedef struct {
    double ours, theirs, ratio; /* NAN where there is none */
    double theirs_measured;     /* differs from `theirs` if the reference stands in */
    bool by_reference;
    bench_verdict verdict;
} bench_line;

bench_line bench_judge(const bench_plan *plan, const bench_goal *goal);

/* The worst state of any run. */
bench_state bench_plan_state(const bench_plan *plan);

/* What a shop's clients were told during one run, in units of stock. */
typedef struct {
    int64_t confirmed;  /* negative for cancels */
    int64_t unanswered; /* at most this many were still under way, or got no clear answer */
} bench_told;

/* Marks the sample broken unless the growth of `sold` fits what the clients were told. */
void bench_check_sales(bench_sample *sample, bench_told told, int64_t sold);

/* The least of `counts` over their mean; 0 if all are 0. */
double bench_least_share(const int64_t *counts, size_t count);

#endif
