#include "tests/soak/runs.h"

#include <string.h>

#include "loadtest/soak/schedule.h"

enum {
    LONGEST_SOAK_S = 400
};

TCase *soak_case(Suite *suite, const char *name)
{
    TCase *cases = test_case(suite, name);
    tcase_set_timeout(cases, LONGEST_SOAK_S + 30);
    return cases;
}

rig_process *soak_start(rig *r, const char *const *flags)
{
    const char *arguments[32] = {"stocklock", "soak",        "--json", "--concurrency",
                                 "48",        "--resume-ms", "60000"};
    for (size_t count = 7; *flags != NULL; flags++)
        arguments[count++] = *flags;
    return rig_spawn(r, arguments, RIG_LIST(rig_format(r, "TMPDIR=%s", rig_folder(r))));
}

static void free_json(void *json)
{
    cJSON_Delete(json);
}

const cJSON *soak_finish(rig *r, rig_process *soak, int exit_code)
{
    int status = rig_wait_ms(soak, LONGEST_SOAK_S * 1000);
    ck_assert_msg(status == exit_code, "exit code %d: %.1500s %.1500s", status, rig_output(soak),
                  rig_errors(soak));
    cJSON *result = rig_json_parse(rig_output(soak));
    ck_assert_ptr_nonnull(result);
    rig_defer(r, free_json, result);
    return result;
}

static void expect_schedule_of_seed(rig *r, const cJSON *result, schedule plan)
{
    for (int played = 0; played < rig_json_number(result, "faults");) {
        fault_round round = schedule_next(&plan);
        for (size_t i = 0; i < round.count; i++) {
            const cJSON *struck = rig_json_at(result, rig_format(r, "schedule.%d", played++));
            ck_assert_str_eq(rig_json_text(struck, "kind"), fault_kinds[round.faults[i].kind].name);
            ck_assert_int_ge(rig_json_number(struck, "resumed_ms"), 0);
        }
    }
}

void soak_expect_on_to_hold(const char *store)
{
    rig *r = rig_open();
    schedule plan = schedule_start(1, strcmp(store, "redis") == 0), dealt = plan;
    size_t deck = schedule_next(&dealt).count;
    deck += dealt.cards_left;
    rig_process *soak = soak_start(r, RIG_LIST("--store", store, "--seed", "1", "--orders", "2000",
                                               "--faults", rig_format(r, "%zu", deck)));
    const cJSON *result = soak_finish(r, soak, 0);

    ck_assert_str_eq(rig_json_text(result, "verdict"), "held");
    ck_assert_ptr_null(rig_json_at(result, "history"));
    ck_assert_int_ge(rig_json_number(result, "faults"), deck);
    ck_assert_int_ge(rig_json_number(result, "orders"), 2000);
    expect_schedule_of_seed(r, result, plan);
    for (const char *const *figure = RIG_LIST(
             "carts", "replays", "cancels", "adjustments", "out_of_stock", "turned_away", "unknown",
             "survivors.0.late_resident_bytes", "survivors.1.idle_descriptors_after");
         *figure != NULL; figure++)
        ck_assert_msg(rig_json_number(result, *figure) > 0, "no %s", *figure);
    rig_close(r);
}
