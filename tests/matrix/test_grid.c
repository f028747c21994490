#include "loadtest/matrix/output.h"
#include "loadtest/rig/http.h"
#include "loadtest/rig/process.h"
#include "tests/support/suite.h"

#include <stdio.h>
#include <string.h>

static const char scenarios[] = "threads instances crash steal gap nested slow pause amnesia";

static const char *const rows[] = {
    "off oversold oversold ok n/a n/a n/a oversold oversold oversold",
    "local ok oversold ok n/a n/a ok oversold oversold oversold",
    "v1 ok ok stuck ok ok deadlock ok ok oversold",
    "v2 ok ok ok stolen stolen deadlock oversold oversold oversold",
    "v3 ok ok ok ok stolen deadlock oversold oversold oversold",
    "v4 ok ok ok ok ok deadlock oversold oversold oversold",
    "v5 ok ok ok ok ok ok oversold oversold oversold",
    "v6 ok ok ok ok ok ok ok oversold oversold",
    "on ok ok ok ok ok ok ok ok ok",
    "atomic ok ok ok n/a n/a n/a ok ok ok",
};

static const char *text_at(const cJSON *cell, const char *name)
{
    const char *text = cJSON_GetStringValue(rig_json_at(cell, name));
    ck_assert_msg(text != NULL, "a cell has no %s", name);
    return text;
}

static void assert_grid(const char *const *command, const char *const *expected, int row_count)
{
    rig *r = rig_open();
    rig_result run = rig_run(r, command, NULL);
    cJSON *json = cJSON_Parse(run.output);
    const cJSON *cells = rig_json_at(json, "cells");
    ck_assert_msg(cJSON_GetArraySize(cells) == row_count * MATRIX_SCENARIOS, "%.900s", run.errors);
    const cJSON *cell = cells->child;
    for (int row = 0; row < row_count; row++) {
        const char *line = text_at(cell, "lock"), *heading = "", *doubts = "";
        for (int column = 0; column < MATRIX_SCENARIOS; column++, cell = cell->next) {
            line = rig_format(r, "%s %s", line, text_at(cell, "outcome"));
            heading = rig_format(r, "%s %s", heading, text_at(cell, "scenario"));
            if (strcmp(text_at(cell, "outcome"), "unclear") == 0)
                doubts = text_at(cell, "reason");
        }
        ck_assert_str_eq(heading + 1, scenarios);
        ck_assert_msg(strcmp(line, expected[row]) == 0, "saw \"%s\", not \"%s\". %s", line,
                      expected[row], doubts);
    }
    ck_assert_int_eq(run.status, 0);
    cJSON_Delete(json);
    rig_close(r);
}

START_TEST(each_lock_fails_where_it_should_and_the_next_one_passes)
{
    assert_grid(RIG_LIST("stocklock", "matrix", "--json"), rows, MATRIX_MODES);
}
END_TEST

START_TEST(the_safe_modes_pass_on_the_redis_store)
{
    assert_grid(
        RIG_LIST("stocklock", "matrix", "--json", "--store", "redis", "--lock", "on,atomic"),
        &rows[8], 2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("matrix grid");
    TCase *tests = test_case(suite, "real processes");
    tcase_add_test(tests, each_lock_fails_where_it_should_and_the_next_one_passes);
    tcase_add_test(tests, the_safe_modes_pass_on_the_redis_store);
    return suite;
}
