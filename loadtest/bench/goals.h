/* The speed goals, as data. */
#ifndef LOADTEST_BENCH_GOALS_H
#define LOADTEST_BENCH_GOALS_H

#include "loadtest/bench/trial.h"

enum {
    BENCH_GOALS_MAX = 96
};

typedef enum {
    BENCH_NO_GOAL, /* shown for information */
    BENCH_AT_LEAST,
    BENCH_ABOVE,
    BENCH_UNDER
} bench_relation;

/* One line of a table. It judges ours / theirs, or ours alone if theirs is BENCH_NOTHING. */
typedef struct {
    char row[32]; /* the name for --only; a row may have several lines */
    const char *load;
    bench_figure figure;
    bench_trial ours, theirs;
    bench_relation relation;
    const char *against; /* what to call theirs */
    double target;
    double reference; /* stands in for theirs when that is worse; 0 if there is none */
    const char *table;
} bench_goal;

/* Fills `out` with the lines of the rows and tables that `names` lists, parted by commas or
 * blanks, and returns how many. Returns 0, with the cause, if a name is unknown. */
size_t bench_goals_choose(const char *names, bench_goal out[BENCH_GOALS_MAX], cause *why);

#endif
