/* The soak notices each kind of violation, and says what it cannot tell. */
#include <signal.h>
#include <string.h>

#include "loadtest/soak/soak.h"
#include "tests/soak/runs.h"

static const char *text_of(rig *r, const char *folder, const char *name)
{
    return rig_run(r, RIG_LIST("cat", rig_format(r, "%s/%s", folder, name)), NULL).output;
}

/* The run ends at the first lost update, long before its 200 faults. */
START_TEST(v6_is_caught_and_its_history_kept)
{
    rig *r = rig_open();
    rig_process *soak = soak_start(r, RIG_LIST("--lock", "v6", "--seed", "1", "--faults", "200",
                                               "--report", rig_path(r, "soak.html")));
    const cJSON *result = soak_finish(r, soak, 1);
    ck_assert_str_eq(rig_json_text(result, "verdict"), "broke");
    ck_assert_ptr_nonnull(strstr(rig_json_text(result, "imbalance"), "an update was lost"));
    ck_assert_str_eq(rig_json_text(result, "death"), "");

    const char *kept = rig_json_text(result, "history");
    ck_assert_ptr_nonnull(strstr(rig_errors(soak), rig_format(r, "History: %s\n", kept)));
    ck_assert_ptr_nonnull(strstr(text_of(r, kept, "history.jsonl"), "\"status\":201"));
    ck_assert_ptr_nonnull(strstr(text_of(r, kept, "stored.jsonl"), "\"cancelled\":false"));
    ck_assert_ptr_nonnull(strstr(text_of(r, kept, "result.json"), "\"broke\""));
    ck_assert_ptr_nonnull(strstr(text_of(r, kept, "instances.log"), "== instance 3"));
    const char *page = text_of(r, rig_folder(r), "soak.html");
    ck_assert_ptr_nonnull(strstr(page, "verdict bad"));
    ck_assert_ptr_nonnull(strstr(page, "class='alarm'"));
    rig_close(r);
}
END_TEST

/* A seed whose first two rounds harm only links, so that they leave a sabotaged instance alone. */
static int64_t gentle_seed(void)
{
    for (int64_t seed = 0;; seed++) {
        schedule plan = schedule_start(seed, false);
        bool gentle = true;
        for (int n = 0; n < 2; n++) {
            fault_round round = schedule_next(&plan);
            for (size_t i = 0; i < round.count; i++)
                gentle &= fault_kinds[round.faults[i].kind].target == TARGET_LOCK_LINK;
        }
        if (gentle)
            return seed;
    }
}

typedef struct {
    arena *shop;
    int signal;
} sabotage;

static bool harm_a_survivor(void *context, const soak_record *so_far)
{
    const sabotage *harm = context;
    if (so_far->violation_at == 0)
        rig_signal(harm->shop->shop->instances[1]->process, harm->signal);
    return true;
}

static soak_record run_sabotaged(rig *r, int signal, int64_t resume_ms)
{
    sabotage harm = {arena_start(r, "on", false), signal};
    const soak_plan plan = {"on",
                            .seed = gentle_seed(),
                            .seconds = 300,
                            .buyers = 16,
                            .resume_ms = resume_ms,
                            .go_on = harm_a_survivor,
                            .context = &harm};
    return soak_run(harm.shop, &plan);
}

START_TEST(an_instance_that_dies_unbidden_is_a_violation)
{
    rig *r = rig_open();
    soak_record record = run_sabotaged(r, SIGKILL, 60000);
    ck_assert_int_eq(record.verdict, SALE_BROKE);
    ck_assert_ptr_nonnull(strstr(record.sentence, "instance 1 died of signal 9"));
    ck_assert(record.audited && findings_are_clean(&record.found));
    soak_free(&record);
    rig_close(r);
}
END_TEST

START_TEST(an_instance_that_stops_selling_is_a_violation)
{
    rig *r = rig_open();
    soak_record record = run_sabotaged(r, SIGSTOP, 1000);
    ck_assert_int_eq(record.verdict, SALE_BROKE);
    ck_assert_ptr_nonnull(strstr(record.sentence, "for 1000 ms with every fault healed"));
    soak_free(&record);
    rig_close(r);
}
END_TEST

START_TEST(a_goal_that_is_not_reached_in_time_is_no_pass)
{
    rig *r = rig_open();
    rig_process *soak = soak_start(r, RIG_LIST("--seconds", "1", "--faults", "500", "--seed",
                                               rig_format(r, "%d", (int)gentle_seed())));
    ck_assert_str_eq(rig_json_text(soak_finish(r, soak, 3), "verdict"), "unclear");
    rig_close(r);
}
END_TEST

static const char *const misuses[][3] = {{"--lock", "on,v6", "one mode"},
                                         {"--lock", "v7", "v7"},
                                         {"--store", "stock.db", "sqlite or redis"},
                                         {"--seconds", "0", "--seconds"},
                                         {"--report", "/dev/null/soak.html", "cannot write"}};

START_TEST(bad_usage_is_refused_before_the_run)
{
    rig *r = rig_open();
    rig_result refusal =
        rig_run(r, RIG_LIST("stocklock", "soak", misuses[_i][0], misuses[_i][1]), NULL);
    ck_assert_int_eq(refusal.status, 2);
    ck_assert_str_eq(refusal.output, "");
    ck_assert_ptr_nonnull(strstr(refusal.errors, misuses[_i][2]));
    rig_close(r);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("soak violations");
    TCase *cases = soak_case(suite, "runs");
    tcase_add_test(cases, v6_is_caught_and_its_history_kept);
    tcase_add_test(cases, an_instance_that_dies_unbidden_is_a_violation);
    tcase_add_test(cases, an_instance_that_stops_selling_is_a_violation);
    tcase_add_test(cases, a_goal_that_is_not_reached_in_time_is_no_pass);
    tcase_add_loop_test(cases, bad_usage_is_refused_before_the_run, 0,
                        sizeof misuses / sizeof *misuses);
    return suite;
}
