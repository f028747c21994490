#include "loadtest/bench/judge.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* series_count if the plan lacks it. */
static size_t index_of(const bench_plan *plan, const bench_trial *trial)
{
    size_t i = 0;
    while (i < plan->series_count && memcmp(&plan->series[i].trial, trial, sizeof *trial) != 0)
        i++;
    return i;
}

static void add_trial(bench_plan *plan, const bench_trial *trial)
{
    if (trial->task != BENCH_NOTHING && index_of(plan, trial) == plan->series_count)
        plan->series[plan->series_count++].trial = *trial;
}

bool bench_plan_make(bench_plan *plan, const char *names, cause *why)
{
    plan->goal_count = bench_goals_choose(names, plan->goals, why);
    for (size_t i = 0; i < plan->goal_count; i++) {
        add_trial(plan, &plan->goals[i].ours);
        add_trial(plan, &plan->goals[i].theirs);
    }
    return plan->goal_count > 0;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(const bench_series *series, bench_figure figure)
{
    double values[BENCH_ROUNDS_MAX];
    int count = series->count;
    if (count <= 0)
        return NAN;
    for (int i = 0; i < count; i++) {
        values[i] = series->samples[i].figures[figure];
        if (series->samples[i].state != BENCH_SOUND || isnan(values[i]))
            return NAN;
    }
    qsort(values, (size_t)count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static bench_verdict verdict_on(const bench_goal *goal, double value)
{
    if (isnan(value))
        return BENCH_UNMEASURED;
    switch (goal->relation) {
    case BENCH_AT_LEAST:
        return value >= goal->target ? BENCH_MET : BENCH_MISSED;
    case BENCH_ABOVE:
        return value > goal->target ? BENCH_MET : BENCH_MISSED;
    case BENCH_UNDER:
        return value < goal->target ? BENCH_MET : BENCH_MISSED;
    default:
        return BENCH_SHOWN;
    }
}

bench_line bench_judge(const bench_plan *plan, const bench_goal *goal)
{
    bench_line line = {.theirs = NAN, .ratio = NAN, .theirs_measured = NAN};
    line.ours = bench_median(&plan->series[index_of(plan, &goal->ours)], goal->figure);
    if (goal->theirs.task == BENCH_NOTHING) {
        line.verdict = verdict_on(goal, line.ours);
        return line;
    }
    double measured = bench_median(&plan->series[index_of(plan, &goal->theirs)], goal->figure);
    bool worse =
        goal->figure == BENCH_RATE ? measured < goal->reference : measured > goal->reference;
    line.by_reference = goal->reference > 0 && worse;
    line.theirs_measured = measured;
    line.theirs = line.by_reference ? goal->reference : measured;
    line.ratio = line.theirs > 0 ? line.ours / line.theirs : NAN;
    line.verdict = verdict_on(goal, line.ratio);
    return line;
}

bench_state bench_plan_state(const bench_plan *plan)
{
    bench_state worst = BENCH_SOUND;
    for (size_t i = 0; i < plan->series_count; i++)
        for (int round = 0; round < plan->series[i].count; round++)
            if (plan->series[i].samples[round].state > worst)
                worst = plan->series[i].samples[round].state;
    return worst;
}

void bench_check_sales(bench_sample *sample, bench_told told, int64_t sold)
{
    if (sold < told.confirmed || sold > told.confirmed + told.unanswered)
        bench_sample_fault(sample, BENCH_BROKEN,
                           "clients were told of %" PRId64 " units sold, with up to %" PRId64
                           " unanswered, but the audit shows %" PRId64,
                           told.confirmed, told.unanswered, sold);
}

double bench_least_share(const int64_t *counts, size_t count)
{
    int64_t least = INT64_MAX, sum = 0;
    for (size_t i = 0; i < count; i++) {
        least = counts[i] < least ? counts[i] : least;
        sum += counts[i];
    }
    return sum > 0 ? (double)least * (double)count / (double)sum : 0;
}
