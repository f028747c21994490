/* The parts of the soak that do no I/O: the schedule, the buyers and the conclusion. */
#include <string.h>

#include "loadtest/soak/conclusion.h"
#include "loadtest/soak/shoppers.h"
#include "tests/support/suite.h"

static uint64_t fingerprint(uint64_t seed)
{
    schedule plan = schedule_start(seed, true);
    uint64_t sum = 0;
    for (int n = 0; n < 100; n++) {
        fault_round round = schedule_next(&plan);
        for (const fault *each = round.faults; each < round.faults + round.count; each++)
            sum = sum * 31 + each->kind + each->instance * 16 + each->after_ms * each->lasts_ms;
    }
    return sum;
}

START_TEST(a_seed_fixes_the_faults)
{
    ck_assert_uint_eq(fingerprint(7), fingerprint(7));
    ck_assert_uint_ne(fingerprint(7), fingerprint(8));
}
END_TEST

static void expect_playable(const fault_round *round)
{
    int stopped = 0;
    ck_assert(round->count >= 1 && round->count <= MOST_FAULTS_A_ROUND);
    for (const fault *each = round->faults; each < round->faults + round->count; each++) {
        const fault_traits *kind = &fault_kinds[each->kind];
        stopped += kind->target == TARGET_INSTANCE;
        ck_assert(!kind->ends_instance || each->instance >= SOAK_SURVIVORS);
        ck_assert(kind->target != TARGET_LOCK_LINK || has_lock_proxy(each->instance));
        ck_assert(each->kind != FAULT_FREEZE || each->lasts_ms > SOAK_LEASE_MS);
        for (const fault *other = round->faults; other < each; other++)
            ck_assert(fault_kinds[other->kind].target != kind->target ||
                      other->instance != each->instance);
    }
    ck_assert_int_lt(stopped, SOAK_INSTANCES);
}

START_TEST(every_round_is_playable_and_every_kind_comes_early)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        bool redis_store = seed % 2 == 0, met[FAULT_KINDS] = {0};
        schedule plan = schedule_start(seed, redis_store);
        for (size_t dealt = 0; dealt < 100;) {
            fault_round round = schedule_next(&plan);
            expect_playable(&round);
            for (size_t i = 0; i < round.count; i++)
                met[round.faults[i].kind] |= dealt++ < 30;
        }
        for (fault_kind kind = 0; kind < FAULT_KINDS; kind++)
            ck_assert_int_eq(met[kind], redis_store || kind < FAULT_STORE_KILL);
    }
}
END_TEST

static history_entry answer(shoppers *crowd, history_entry ask, int status)
{
    driver_step step = {0};
    ask.status = status;
    ck_assert(shoppers_next(crowd, 0, &ask, &step));
    return step.ask;
}

START_TEST(an_order_in_doubt_is_repeated_until_it_is_confirmed)
{
    shoppers *crowd = shoppers_new(_i, 1);
    driver_step first = {0};
    shoppers_next(crowd, 0, NULL, &first);
    history_entry ask = first.ask;
    while (ask.key == 0)
        ask = answer(crowd, ask, 503);
    const history_entry order = ask;

    ask = answer(crowd, order, STATUS_NO_ANSWER);
    for (int n = 0; n < 200; n++) {
        ck_assert(ask.kind == ASK_ADJUST || (ask.key == order.key && ask.item == order.item));
        ask = answer(crowd, ask, n % 2 == 0 ? 503 : STATUS_OUT_OF_STOCK);
    }
    ck_assert_uint_ne(answer(crowd, order, 201).key, order.key);
    answer(crowd, order, 201);
    ck_assert_int_eq(crowd->orders, 1);
    shoppers_free(crowd);
}
END_TEST

START_TEST(only_a_new_order_sent_after_the_healing_shows_that_selling_resumed)
{
    shoppers *crowd = shoppers_new(1, 1);
    int instance, item;
    history_entry sale = {.kind = ASK_ORDER, .quantity = 1, .sent_at = 100};
    for (sale.instance = 0; sale.instance < SOAK_INSTANCES; sale.instance++) {
        for (sale.item = 0; sale.item < SOAK_ITEMS; sale.item++) {
            sale.replayed = sale.instance == 2 && sale.item == 1;
            answer(crowd, sale, 201);
        }
    }
    ck_assert(!shoppers_all_sold_since(crowd, 99, &instance, &item));
    ck_assert(instance == 2 && item == 1);
    answer(crowd, (history_entry){ASK_ORDER, .item = 1, .instance = 2, .sent_at = 100}, 201);
    ck_assert(shoppers_all_sold_since(crowd, 99, &instance, &item));
    ck_assert(!shoppers_all_sold_since(crowd, 100, &instance, &item));
    shoppers_free(crowd);
}
END_TEST

static sale_verdict verdict_of(soak_record record)
{
    soak_conclude(&record);
    return record.verdict;
}

START_TEST(any_finding_breaks_the_promise_and_unread_books_prove_nothing)
{
    soak_fault one = {.resumed_ms = 40};
    const soak_record sound = {.plan = {"on", .faults = 1, .orders = 10},
                               .faults = &one,
                               .fault_count = 1,
                               .orders = 10,
                               .audited = true};
    ck_assert_int_eq(verdict_of(sound), SALE_HELD);
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        soak_record flawed = sound;
        flawed.found.found[kind] = 1;
        ck_assert_int_eq(verdict_of(flawed), SALE_BROKE);
    }
    soak_record unread = sound, brief = sound;
    unread.audited = false;
    brief.orders = 9;
    ck_assert_int_eq(verdict_of(unread), SALE_UNCLEAR);
    ck_assert_int_eq(verdict_of(brief), SALE_UNCLEAR);
}
END_TEST

START_TEST(the_memory_trend_skips_the_warm_up_and_shows_growth)
{
    usage_sample samples[8];
    for (int i = 0; i < 8; i++)
        samples[i].survivors[0].resident_bytes = i == 0 ? 99 : 10 + i;
    memory_trend trend = soak_memory_trend(&(soak_record){.usage = samples, .usage_count = 8}, 0);
    ck_assert_int_eq(trend.early.resident_bytes, 13);
    ck_assert_int_eq(trend.late.resident_bytes, 17);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("soak decisions");
    TCase *cases = test_case(suite, "pure");
    tcase_add_test(cases, a_seed_fixes_the_faults);
    tcase_add_test(cases, every_round_is_playable_and_every_kind_comes_early);
    tcase_add_loop_test(cases, an_order_in_doubt_is_repeated_until_it_is_confirmed, 0, 5);
    tcase_add_test(cases, only_a_new_order_sent_after_the_healing_shows_that_selling_resumed);
    tcase_add_test(cases, any_finding_breaks_the_promise_and_unread_books_prove_nothing);
    tcase_add_test(cases, the_memory_trend_skips_the_warm_up_and_shows_growth);
    return suite;
}
