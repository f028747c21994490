/* Short real runs of `stocklock bench`. They check that it measures and audits, not how fast. */
#include <string.h>

#include "loadtest/rig/http.h"
#include "loadtest/rig/process.h"
#include "tests/support/suite.h"

static cJSON *bench(const char *row, int expected_status)
{
    rig *r = rig_open();
    rig_result result = rig_run(r,
                                RIG_LIST("stocklock", "bench", "--json", "--seconds", "1",
                                         "--rounds", "1", "--peer", rig_folder(r), "--only", row),
                                NULL);
    ck_assert_msg(result.status == expected_status, "%d: %s", result.status, result.errors);
    cJSON *json = rig_json_parse(result.output);
    ck_assert_ptr_nonnull(json);
    rig_close(r);
    return json;
}

START_TEST(times_and_audits_orders_on_both_stores)
{
    cJSON *json = bench("redis-single", 0);
    ck_assert_str_eq(rig_json_text(json, "audit"), "ok");
    ck_assert_double_gt(cJSON_GetNumberValue(rig_json_at(json, "goals.0.ratio")), 0);
    ck_assert_int_ge(rig_json_number(json, "machine.cores"), 1);
    cJSON_Delete(json);
}
END_TEST

START_TEST(a_missing_peer_voids_only_its_own_lines)
{
    cJSON *json = bench("one-thread", 3);
    ck_assert_double_gt(cJSON_GetNumberValue(rig_json_at(json, "goals.0.ratio")), 0);
    ck_assert_str_eq(rig_json_text(json, "goals.1.verdict"), "unmeasured");
    ck_assert_ptr_nonnull(strstr(rig_json_text(json, "trials.2.runs.0.why"), "make bench"));
    cJSON_Delete(json);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stocklock bench");
    TCase *tests = test_case(suite, "command");
    tcase_add_test(tests, times_and_audits_orders_on_both_stores);
    tcase_add_test(tests, a_missing_peer_voids_only_its_own_lines);
    return suite;
}
