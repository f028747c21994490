#include "loadtest/matrix/grid.h"
#include "loadtest/matrix/witness.h"
#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/random.h"

#define MS NS_PER_MS

static evidence seen;

static void begin(int64_t stock, int64_t sold, int64_t available)
{
    seen = (evidence){.stock = stock, .sold = sold, .available = available, .lease_ms = 400};
}

static size_t add(event_kind kind, buyer_id buyer, int64_t detail)
{
    size_t index = seen.event_count;
    ck_assert(evidence_add(&seen, (matrix_event){(int64_t)index * MS, kind, buyer, detail}));
    return index;
}

static void order(buyer_id buyer, int status)
{
    add(EVENT_ORDERED, buyer, 0);
    if (status == 201)
        add(EVENT_WROTE, buyer, 0);
    add(EVENT_ANSWERED, buyer, status);
}

static sighting held_by(const char *holder, int64_t seen_at, int64_t expires_at)
{
    sighting lock = {.held = true, .seen_at = seen_at, .expires_at = expires_at};
    snprintf(lock.holder, sizeof lock.holder, "%s", holder);
    return lock;
}

#define ASSERT_OUTCOME(verdict, word) ck_assert_str_eq(cell_outcome_name((verdict).outcome), word)

static const struct {
    int a, b;
    int64_t sold, available;
    const char *outcome;
} sales[] = {
    {201, 409, 1, 0, "ok"},         {409, 201, 1, 0, "ok"},    {201, 201, 2, 0, "oversold"},
    {201, 201, 1, 0, "oversold"},   /* the store lost one, but two buyers were told yes */
    {201, 504, 2, 0, "oversold"},   /* one buyer does not know, but the store does */
    {409, 409, 0, 1, "miscounted"}, /* undersold */
    {201, 409, 0, 1, "miscounted"}, /* a confirmed order is missing */
    {201, 409, 1, 1, "miscounted"}, /* the stock did not go down */
    {201, 503, 1, 0, "unclear"},    {201, 0, 1, 0, "unclear"},
};

START_TEST(the_last_unit_is_judged_by_replies_and_store)
{
    begin(1, sales[_i].sold, sales[_i].available);
    order(BUYER_A, sales[_i].a);
    order(BUYER_B, sales[_i].b);
    ASSERT_OUTCOME(judge_sales(&seen), sales[_i].outcome);
}
END_TEST

START_TEST(overselling_is_marked_at_the_write_too_many)
{
    begin(1, 2, 0);
    order(BUYER_B, 201);
    order(BUYER_A, 201);
    const matrix_event *wrong = &seen.events[judge_sales(&seen).wrong_event];
    ck_assert(wrong->kind == EVENT_WROTE && wrong->buyer == BUYER_A);
}
END_TEST

START_TEST(no_evidence_is_no_pass)
{
    begin(1, 0, 1);
    for (size_t i = 0; i < MATRIX_SCENARIOS; i++)
        ASSERT_OUTCOME(matrix_scenarios[i]->judge(&seen), "unclear");
}
END_TEST

static void kill_a_then_order(int status)
{
    begin(1, status == 201, status != 201);
    add(EVENT_ORDERED, BUYER_A, 0);
    add(EVENT_KILLED, BUYER_A, 0);
    order(BUYER_B, status);
}

START_TEST(stuck_needs_the_dead_holders_lock_in_redis)
{
    kill_a_then_order(503);
    ASSERT_OUTCOME(judge_recovery(&seen), "unclear");
    seen.before = held_by("a", 0, CLOCK_NEVER);
    seen.after = held_by("a", 1600 * MS, CLOCK_NEVER);
    ASSERT_OUTCOME(judge_recovery(&seen), "stuck");

    seen.before = held_by("a", 0, 400 * MS);
    seen.after = held_by("a", 300 * MS, 400 * MS);
    ASSERT_OUTCOME(judge_recovery(&seen), "unclear"); /* B gave up too soon to tell */
    seen.after = held_by("a", 1600 * MS, 2000 * MS);
    ASSERT_OUTCOME(judge_recovery(&seen), "stuck");

    kill_a_then_order(201);
    ASSERT_OUTCOME(judge_recovery(&seen), "ok");
}
END_TEST

START_TEST(stolen_needs_a_lock_that_went_before_its_lease)
{
    begin(2, 2, 0);
    order(BUYER_A, 201);
    size_t removal = add(EVENT_REMOVED, BUYER_B, 0);
    order(BUYER_B, 201);
    seen.before = held_by("b", 0, 1000 * MS);

    seen.after = held_by("b", 10 * MS, 1000 * MS);
    ASSERT_OUTCOME(judge_successor(&seen), "ok");
    seen.after = held_by("a", 10 * MS, 1000 * MS);
    ASSERT_OUTCOME(judge_successor(&seen), "stolen");
    seen.after = (sighting){.seen_at = 10 * MS};
    ASSERT_OUTCOME(judge_successor(&seen), "stolen");
    ck_assert_uint_eq(judge_successor(&seen).wrong_event, removal);
    seen.after = (sighting){.seen_at = 1000 * MS};
    ASSERT_OUTCOME(judge_successor(&seen), "unclear");
}
END_TEST

START_TEST(deadlock_needs_a_wait_after_the_own_lock)
{
    begin(1, 0, 1);
    add(EVENT_WAITING, BUYER_A, 0);
    order(BUYER_A, 503);
    ASSERT_OUTCOME(judge_reentry(&seen), "unclear");

    begin(1, 0, 1);
    add(EVENT_LOCKED, BUYER_A, 0);
    add(EVENT_WAITING, BUYER_A, 0);
    order(BUYER_A, 503);
    ASSERT_OUTCOME(judge_reentry(&seen), "deadlock");

    begin(1, 1, 0);
    add(EVENT_LOCKED, BUYER_A, 0);
    add(EVENT_REENTERED, BUYER_A, 0);
    order(BUYER_A, 201);
    ASSERT_OUTCOME(judge_reentry(&seen), "ok");
}
END_TEST

START_TEST(events_are_kept_in_order_of_time)
{
    uint64_t seed = 3;
    begin(1, 0, 1);
    for (int64_t i = 0; i < MOST_EVENTS; i++)
        ck_assert(
            evidence_add(&seen, (matrix_event){.at = random_between(&seed, 0, 40), .detail = i}));
    ck_assert(!evidence_add(&seen, (matrix_event){0}));
    for (const matrix_event *e = &seen.events[1]; e < &seen.events[MOST_EVENTS]; e++)
        ck_assert(e[-1].at < e->at || (e[-1].at == e->at && e[-1].detail < e->detail));
}
END_TEST

START_TEST(the_witness_tells_a_lapse_from_a_removal)
{
    static const struct {
        sighting next;
        event_kind kind;
    } ends[] = {
        {{.seen_at = 100 * MS}, EVENT_REMOVED},
        {{.seen_at = 500 * MS}, EVENT_LAPSED},
        {{true, "1", 500 * MS, 60000 * MS}, EVENT_LAPSED}, /* the same value, but a successor's */
    };
    begin(1, 0, 1);
    witness watcher = {.seen = &seen, .mode = &matrix_modes[3]};
    watcher.orders[BUYER_A] = (order_progress){.phase = ORDER_INSIDE, .lease_ms = 400};
    sighting lock = held_by("1", 0, 400 * MS);
    witness_lock(&watcher, &lock, BUYER_A);
    witness_lock(&watcher, &lock, NOBODY);
    ck_assert_uint_eq(seen.event_count, 0);
    witness_lock(&watcher, &ends[_i].next, NOBODY);
    ck_assert_uint_eq(seen.event_count, 1);
    ck_assert_int_eq(seen.events[0].kind, ends[_i].kind);
}
END_TEST

START_TEST(only_a_safe_modes_failure_breaks_the_promise)
{
    static matrix_grid grid = {.mode_count = MATRIX_MODES, .scenario_count = 1};
    for (size_t row = 0; row < MATRIX_MODES; row++)
        grid.cells[row][0] = (matrix_cell){&matrix_modes[row], matrix_scenarios[0],
                                           .verdict.outcome = row < 8 ? CELL_OVERSOLD : CELL_OK};
    ck_assert_int_eq(grid_summarize(&grid).exit_code, 0);
    grid.cells[0][0].verdict.outcome = CELL_UNCLEAR;
    ck_assert_int_eq(grid_summarize(&grid).exit_code, 3);
    grid.cells[_i][0].verdict.outcome = CELL_STOLEN;
    ck_assert_int_eq(grid_summarize(&grid).exit_code, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("matrix judge");
    TCase *tests = test_case(suite, "made-up evidence");
    tcase_add_loop_test(tests, the_last_unit_is_judged_by_replies_and_store, 0,
                        sizeof sales / sizeof *sales);
    tcase_add_test(tests, overselling_is_marked_at_the_write_too_many);
    tcase_add_test(tests, no_evidence_is_no_pass);
    tcase_add_test(tests, stuck_needs_the_dead_holders_lock_in_redis);
    tcase_add_test(tests, stolen_needs_a_lock_that_went_before_its_lease);
    tcase_add_test(tests, deadlock_needs_a_wait_after_the_own_lock);
    tcase_add_test(tests, events_are_kept_in_order_of_time);
    tcase_add_loop_test(tests, the_witness_tells_a_lapse_from_a_removal, 0, 3);
    tcase_add_loop_test(tests, only_a_safe_modes_failure_breaks_the_promise, 8, MATRIX_MODES);
    return suite;
}
