/* The arithmetic of `stocklock bench`: medians, baselines, verdicts, audits and percentiles. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/random.h"
#include "loadtest/bench/judge.h"
#include "loadtest/bench/waits.h"
#include "tests/support/suite.h"

static bench_plan plan;

static void make_plan(const char *names)
{
    ck_assert(bench_plan_make(&plan, names, NULL));
}

static bench_sample *add_run(size_t series, double rate, double p99_ms)
{
    bench_sample *sample = &plan.series[series].samples[plan.series[series].count++];
    *sample = bench_sample_blank();
    sample->figures[BENCH_RATE] = rate;
    sample->figures[BENCH_P99_MS] = p99_ms;
    return sample;
}

static bench_line line(size_t goal)
{
    return bench_judge(&plan, &plan.goals[goal]);
}

START_TEST(a_ratio_is_of_medians)
{
    make_plan("hot");
    add_run(0, 900000, 1);
    add_run(0, 10, 99);
    add_run(0, 48000, 10);
    add_run(1, 5000, 40);
    add_run(1, 3000, 60);
    ck_assert_double_eq(line(0).ratio, 12);
    ck_assert_int_eq(line(0).verdict, BENCH_MET);
    ck_assert(!line(0).by_reference && !line(1).by_reference);
    /* A fifth is not under a fifth. */
    ck_assert_double_eq(line(1).ratio, 0.2);
    ck_assert_int_eq(line(1).verdict, BENCH_MISSED);
}
END_TEST

START_TEST(a_slow_baseline_flatters_nothing)
{
    make_plan("hot");
    add_run(0, 28000, 30);
    add_run(1, 1000, 400);
    ck_assert(line(0).by_reference && line(1).by_reference);
    ck_assert_double_eq(line(0).ratio, 10);
    ck_assert_double_eq(line(0).theirs_measured, 1000);
    ck_assert_double_eq(line(1).theirs, 119);
    ck_assert(line(0).verdict == BENCH_MISSED && line(1).verdict == BENCH_MISSED);
}
END_TEST

START_TEST(one_unsound_run_voids_the_figure)
{
    make_plan("hot");
    for (int i = 0; i < 6; i++)
        add_run(i % 2, 50000, 1);
    ck_assert_int_eq(bench_plan_state(&plan), BENCH_SOUND);
    bench_state state = _i < 2 ? BENCH_SPOILED : BENCH_BROKEN;
    bench_sample_fault(add_run(_i % 2, 50000, 1), state, "so");
    ck_assert_int_eq(line(0).verdict, BENCH_UNMEASURED);
    ck_assert_int_eq(bench_plan_state(&plan), state);
}
END_TEST

START_TEST(rows_share_their_trials)
{
    make_plan(" keys, hot,sold-out ");
    ck_assert_int_eq(plan.goal_count, 4);
    ck_assert_int_eq(plan.series_count, 4);
    cause why;
    ck_assert_int_eq(bench_goals_choose("hot,ho", plan.goals, &why), 0);
    ck_assert_ptr_nonnull(strstr(why.text, "'ho'"));
    ck_assert_int_eq(bench_goals_choose(",", plan.goals, &why), 0);
}
END_TEST

START_TEST(every_trial_has_a_name_of_its_own)
{
    static char names[2 * BENCH_GOALS_MAX][96];
    make_plan("orders,locks,wide");
    for (size_t i = 0; i < plan.series_count; i++) {
        bench_trial_describe(&plan.series[i].trial, names[i], sizeof names[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            ck_assert_str_ne(names[i], names[earlier]);
    }
}
END_TEST

static const struct {
    bench_told told;
    int64_t sold;
    bench_state state;
} audits[] = {{{100, 8}, 100, BENCH_SOUND},  {{100, 8}, 108, BENCH_SOUND},
              {{100, 8}, 99, BENCH_BROKEN},  {{100, 8}, 109, BENCH_BROKEN},
              {{0, 0}, 1, BENCH_BROKEN},     {{-50, 0}, -50, BENCH_SOUND},
              {{-50, 0}, -51, BENCH_BROKEN}, {{-50, 0}, -49, BENCH_BROKEN}};

START_TEST(sales_must_fit_what_clients_were_told)
{
    bench_sample sample = bench_sample_blank();
    bench_check_sales(&sample, audits[_i].told, audits[_i].sold);
    ck_assert_int_eq(sample.state, audits[_i].state);
}
END_TEST

START_TEST(the_least_share_is_over_the_mean)
{
    ck_assert_double_eq(bench_least_share((int64_t[]){30, 10, 20}, 3), 0.5);
    ck_assert_double_eq(bench_least_share((int64_t[]){0, 0}, 2), 0);
}
END_TEST

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

START_TEST(percentiles_are_never_low_and_barely_high)
{
    enum {
        COUNT = 200
    };
    uint64_t seed = _i;
    static bench_waits halves[2];
    ck_assert(isnan(bench_waits_percentile_ms(&halves[0], 99)));
    int64_t waits[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int64_t most = (INT64_C(1) << random_between(&seed, 0, 32)) - 1;
        waits[i] = i == 0 ? UINT32_MAX : random_between(&seed, 0, most);
        bench_waits_add(&halves[i % 2], waits[i], 1);
    }
    bench_waits_merge(&halves[0], &halves[1]);
    qsort(waits, COUNT, sizeof *waits, ascending);
    for (int percent = 1; percent <= 100; percent++) {
        int64_t exact = waits[percent * COUNT / 100 - 1];
        int64_t given = llround(bench_waits_percentile_ms(&halves[0], percent) * 1000);
        ck_assert_int_ge(given, exact);
        ck_assert_int_le(given, exact + exact / 64);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("bench");
    TCase *tests = test_case(suite, "judge");
    tcase_add_test(tests, a_ratio_is_of_medians);
    tcase_add_test(tests, a_slow_baseline_flatters_nothing);
    tcase_add_loop_test(tests, one_unsound_run_voids_the_figure, 0, 4);
    tcase_add_test(tests, rows_share_their_trials);
    tcase_add_test(tests, every_trial_has_a_name_of_its_own);
    tcase_add_loop_test(tests, sales_must_fit_what_clients_were_told, 0,
                        sizeof audits / sizeof *audits);
    tcase_add_test(tests, the_least_share_is_over_the_mean);
    tcase_add_loop_test(tests, percentiles_are_never_low_and_barely_high, 0, 5);
    return suite;
}
