/* The page of a long run, from a made-up record. */
#include <stdlib.h>
#include <string.h>

#include "common/random.h"
#include "loadtest/soak/conclusion.h"
#include "loadtest/soak/output.h"
#include "tests/support/suite.h"

enum {
    FAULTS = 600,
    SECONDS = 240
};

static soak_record long_run(rig *r)
{
    soak_record record = {.plan = {"on", .redis_store = true, .seconds = SECONDS},
                          .ended_at = SECONDS * NS_PER_S,
                          .faults =
                              rig_allocate(r, (FAULTS + MOST_FAULTS_A_ROUND) * sizeof(soak_fault)),
                          .audited = true};
    schedule plan = schedule_start(1, true);
    while (record.fault_count < FAULTS) {
        fault_round round = schedule_next(&plan);
        int64_t at = record.ended_at / (FAULTS + 10) * (int64_t)record.fault_count;
        for (const fault *each = round.faults; each < round.faults + round.count; each++)
            record.faults[record.fault_count++] =
                (soak_fault){{*each, at, at + each->lasts_ms * NS_PER_MS}, each->after_ms};
    }
    uint64_t random = 1;
    for (int64_t at = NS_PER_S; at < record.ended_at; at += 10 * NS_PER_MS) {
        int64_t took = random_between(&random, 1, 300) * NS_PER_MS;
        history_add(&record.told, &(history_entry){.sent_at = at - took,
                                                   .answered_at = at,
                                                   .status = took < 280 * NS_PER_MS ? 201 : 503});
    }
    return record;
}

static const char *page_of(rig *r, soak_record *record)
{
    const char *path = rig_path(r, "soak.html");
    soak_conclude(record);
    ck_assert(soak_write_report(path, record, NULL));
    return rig_run(r, RIG_LIST("cat", path), NULL).output;
}

START_TEST(every_fault_of_a_long_run_is_marked_on_a_small_page)
{
    rig *r = rig_open();
    soak_record record = long_run(r);
    const char *page = page_of(r, &record), *close_up = strstr(page, "Close-up");
    ck_assert_ptr_nonnull(close_up);
    size_t marks = 0;
    for (const char *at = page; (at = strstr(at + 1, "class='mark'")) != NULL && at < close_up;)
        marks++;
    ck_assert_uint_eq(marks, record.fault_count);
    ck_assert_uint_lt(strlen(page), 200 * 1000);
    ck_assert_ptr_null(strstr(page, "nan"));
    history_free(&record.told);
    rig_close(r);
}
END_TEST

START_TEST(a_run_that_sold_nothing_still_has_a_page)
{
    rig *r = rig_open();
    soak_record record = {.plan = {"on"}, .ended_at = NS_PER_S, .stall = {"<b>stuck"}};
    const char *page = page_of(r, &record);
    ck_assert_ptr_nonnull(strstr(page, "stuck"));
    ck_assert_ptr_null(strstr(page, "<b>stuck"));
    ck_assert_ptr_null(strstr(page, "nan"));
    rig_close(r);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("soak report");
    TCase *cases = test_case(suite, "pages");
    tcase_add_test(cases, every_fault_of_a_long_run_is_marked_on_a_small_page);
    tcase_add_test(cases, a_run_that_sold_nothing_still_has_a_page);
    return suite;
}
