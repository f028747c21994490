#include "loadtest/matrix/grid.h"
#include "loadtest/rig/process.h"
#include "tests/support/suite.h"

#include <string.h>

static void assert_in_order(const char *text, const char *const *parts)
{
    for (const char *at = text; *parts != NULL; parts++) {
        at = strstr(at, *parts);
        ck_assert_msg(at != NULL, "\"%s\" is not in its place in:\n%.1800s", *parts, text);
    }
}

START_TEST(one_cell_tells_its_story_and_draws_it)
{
    rig *r = rig_open();
    const char *picture = rig_path(r, "cell.svg");
    rig_result run = rig_run(r,
                             RIG_LIST("stocklock", "matrix", "--lock", "v2", "--scenario", "steal",
                                      "--timeline", picture),
                             NULL);
    ck_assert_int_eq(run.status, 0);
    assert_in_order(run.output,
                    RIG_LIST("locks #", "reads: 2 left #", "writes: 1 left #", "is frozen #",
                             "lease runs out ?", "? # locks", "releases late",
                             "lock is deleted  <-- stolen", "\nstolen: "));
    assert_in_order(rig_run(r, RIG_LIST("cat", picture), NULL).output,
                    RIG_LIST("<svg xmlns", "class='held'", "class='lapsed'", "✕ stolen"));
}
END_TEST

START_TEST(several_cells_make_a_grid_and_a_page)
{
    rig *r = rig_open();
    const char *page = rig_path(r, "matrix.html");
    rig_result run = rig_run(r,
                             RIG_LIST("stocklock", "matrix", "--lock", " ON, off,on", "--scenario",
                                      "threads", "--report", page),
                             NULL);
    ck_assert_int_eq(run.status, 0);
    assert_in_order(run.output, RIG_LIST("lock    threads\noff     oversold\non      ok\n", page));
    assert_in_order(rig_run(r, RIG_LIST("cat", page), NULL).output,
                    RIG_LIST("id='off-threads'", "id='on-threads'", "</html>"));
}
END_TEST

static const char *const misuses[][3] = {
    {"--lock", "v9", "--lock: \"v9\" is not one of off, local, v1"},
    {"--lock", "", "--lock: \"\" is not one of"},
    {"--scenario", "steal,flood", "--scenario: \"flood\" is not one of threads"},
    {"--store", "mysql", "sqlite or redis"},
    {"--timeline", "all.svg", "--timeline draws one cell"},
};

START_TEST(bad_usage_names_its_cause)
{
    rig_result run =
        rig_run(rig_open(), RIG_LIST("stocklock", "matrix", misuses[_i][0], misuses[_i][1]), NULL);
    ck_assert_int_eq(run.status, 2);
    assert_in_order(run.errors, RIG_LIST(misuses[_i][2]));
}
END_TEST

static int late_takes;

/* What a starved machine does: the lease is over before the fault strikes. */
static void strike_late_at_first(director *d)
{
    step_order_until(d, BUYER_A, EVENT_READ);
    step_strike(d, BUYER_A, EVENT_STALLED);
    if (late_takes-- > 0) {
        step_await_lapse(d, 3);
        step_strike(d, BUYER_A, EVENT_FROZEN);
    }
    step_resume(d, BUYER_A);
    step_await_answer(d, BUYER_A);
}

static void ignore_progress(size_t done, size_t total)
{
    (void)done, (void)total;
}

START_TEST(a_spoiled_take_is_staged_again_and_never_judged)
{
    static const scenario late = {.setting = {.stock = 1, .lease_ms = 150, .limit_ms = 6000},
                                  .steps = strike_late_at_first,
                                  .judge = judge_sales};
    static matrix_grid grid = {.mode_count = 1, .scenario_count = 1};
    matrix_cell *cell = &grid.cells[0][0];
    *cell = (matrix_cell){.mode = &matrix_modes[5], .scene = &late};
    late_takes = 1;
    grid_stage(&grid, ignore_progress);
    ck_assert_int_ge(cell->takes, 2);
    ck_assert_int_eq(cell->seen.lease_ms, 150 << (cell->takes - 1));
    ck_assert_int_eq(cell->verdict.outcome, CELL_OK);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("matrix command");
    TCase *tests = test_case(suite, "real processes");
    tcase_add_test(tests, one_cell_tells_its_story_and_draws_it);
    tcase_add_test(tests, several_cells_make_a_grid_and_a_page);
    tcase_add_loop_test(tests, bad_usage_names_its_cause, 0, sizeof misuses / sizeof *misuses);
    tcase_add_test(tests, a_spoiled_take_is_staged_again_and_never_judged);
    return suite;
}
