/* The checker fails on a history with each kind of fault, and on no sound one. */
#include <stdlib.h>
#include <string.h>

#include "common/random.h"
#include "loadtest/sale/checker.h"
#include "loadtest/sale/verdict.h"
#include "tests/support/suite.h"

enum {
    NO_ID = 0,
    MOST_ORDERS = 512
};

static history told;
static item_books items[2];
static item_books *const item = &items[0];
static stored_order orders[MOST_ORDERS];
static shop_books books;
static int64_t now;

static void open_shop(void)
{
    static const char *const skus[] = {"widget", "gadget"};
    history_free(&told);
    told = (history){.skus = skus, .sku_count = 1};
    items[0] = items[1] = (item_books){.opening = {2, 0, 2}, .closing = {2, 0, 2}};
    books = (shop_books){.items = items, .orders = orders};
    now = 0;
}

static void close_shop(void)
{
    history_free(&told);
}

/* Requests follow one another, unless a test moves their instants. */
static history_entry *tell(ask_kind kind, int64_t quantity, uint64_t key, int status, int id)
{
    now += 10;
    history_entry entry = {.kind = kind,
                           .quantity = quantity,
                           .key = key,
                           .status = status,
                           .sent_at = now,
                           .answered_at = now + 5};
    memcpy(entry.id, &id, sizeof id);
    history_add(&told, &entry);
    return &told.entries[told.count - 1];
}

static history_entry *tell_order(int status, int id)
{
    return tell(ASK_ORDER, 1, 0, status, id);
}

static void book_sale(int64_t units)
{
    item->closing.sold += units;
    item->closing.available -= units;
}

static stored_order *store(int id, int64_t quantity)
{
    stored_order *order = &orders[books.order_count++];
    *order = (stored_order){.quantity = quantity};
    memcpy(order->id, &id, sizeof id);
    book_sale(quantity);
    return order;
}

static stored_order *sell(int id)
{
    tell_order(201, id);
    return store(id, 1);
}

static void store_cancel(stored_order *order)
{
    book_sale(order->cancelled ? 0 : -order->quantity);
    order->cancelled = true;
}

static void store_adjustment(int64_t delta)
{
    item->closing.supplied += delta;
    item->closing.available += delta;
}

static findings expect_only(finding_kind kind, int64_t count)
{
    findings result = checker_judge(&told, &books);
    for (finding_kind each = 0; each < FINDING_KINDS; each++)
        ck_assert_msg(result.found[each] == (each == kind ? count : 0), "%s: %ld",
                      finding_name(each), (long)result.found[each]);
    ck_assert(findings_are_clean(&result) == (count == 0));
    return result;
}

static findings expect_clean(void)
{
    return expect_only(FINDING_KINDS, 0);
}

START_TEST(a_sell_out_is_clean)
{
    sell(1);
    tell_order(503, NO_ID);
    sell(2);
    tell_order(409, NO_ID);
    findings result = expect_clean();
    ck_assert(result.stock == 2 && result.sold == 2 && result.left == 0);
}
END_TEST

START_TEST(overselling_is_found)
{
    for (int id = 1; id <= 5; id++)
        sell(id);
    expect_only(FINDING_OVERSOLD, 3);
}
END_TEST

START_TEST(a_lost_update_is_found_before_anything_is_oversold)
{
    sell(1);
    item->closing.available++;
    expect_only(FINDING_UNBALANCED, 1);
}
END_TEST

START_TEST(an_audit_that_disagrees_with_the_orders_is_found)
{
    book_sale(1);
    expect_only(FINDING_UNBALANCED, 1);
}
END_TEST

START_TEST(a_lost_or_doubled_restock_is_found)
{
    tell(ASK_ADJUST, 5, 0, 200, NO_ID);
    expect_only(FINDING_UNBALANCED, 5);
    store_adjustment(5);
    expect_clean();
    store_adjustment(5);
    expect_only(FINDING_UNBALANCED, 5);
    tell(ASK_ADJUST, 5, 0, STATUS_NO_ANSWER, NO_ID);
    expect_clean();
}
END_TEST

START_TEST(underselling_is_found_even_if_the_item_sells_out_later)
{
    sell(1);
    history_entry *refusal = tell_order(409, NO_ID);
    sell(2);
    expect_only(FINDING_UNDERSOLD, 1);
    refusal->answered_at = now; /* it overlaps the last sale now */
    expect_clean();
}
END_TEST

START_TEST(a_refusal_after_a_confirmed_cancel_is_underselling)
{
    stored_order *first = sell(1);
    sell(2);
    store_cancel(first);
    tell(ASK_CANCEL, 0, 0, 200, 1);
    tell(ASK_CANCEL, 0, 0, 200, 1);
    tell(ASK_ORDER, 2, 0, 409, NO_ID);
    expect_clean();
    tell_order(409, NO_ID);
    expect_only(FINDING_UNDERSOLD, 1);
}
END_TEST

START_TEST(an_unknown_order_that_was_not_placed_excuses_no_refusal)
{
    sell(1);
    tell_order(STATUS_NO_ANSWER, NO_ID);
    tell_order(409, NO_ID);
    expect_only(FINDING_UNDERSOLD, 1);
    store(9, 1);
    ck_assert_int_eq(expect_clean().unknown_placed, 1);
}
END_TEST

START_TEST(a_lost_order_is_found)
{
    tell_order(201, 1);
    expect_only(FINDING_LOST, 1);
}
END_TEST

START_TEST(an_order_stored_with_another_quantity_is_lost)
{
    tell_order(201, 1);
    store(1, 2);
    expect_only(FINDING_LOST, 1);
}
END_TEST

START_TEST(two_orders_for_one_key_are_found)
{
    tell(ASK_ORDER, 1, 7, 504, 1);
    store(1, 1);
    tell(ASK_ORDER, 1, 7, 201, 1);
    expect_clean();
    tell(ASK_ORDER, 1, 7, 201, 2);
    store(2, 1);
    expect_only(FINDING_DOUBLED, 1);
}
END_TEST

START_TEST(one_order_for_two_buyers_is_found)
{
    sell(1);
    tell_order(201, 1);
    expect_only(FINDING_DOUBLED, 1);
}
END_TEST

START_TEST(an_order_listed_twice_is_found)
{
    orders[1] = *sell(1);
    books.order_count++;
    expect_only(FINDING_DOUBLED, 1);
}
END_TEST

START_TEST(a_confirmed_key_leaves_no_room_for_an_unnamed_order)
{
    tell(ASK_ORDER, 1, 7, STATUS_NO_ANSWER, NO_ID);
    store(1, 1);
    tell(ASK_ORDER, 1, 7, 201, 2);
    store(2, 1);
    expect_only(FINDING_PHANTOM, 1);
}
END_TEST

static const struct {
    int status;
    bool may_be_stored;
} answers[] = {{503, false}, {400, false}, {STATUS_NOT_SENT, false},
               {504, true},  {502, true},  {STATUS_NO_ANSWER, true}};

START_TEST(only_an_unknown_outcome_explains_an_unconfirmed_order)
{
    tell_order(answers[_i].status, NO_ID);
    expect_clean();
    store(1, 1);
    expect_only(FINDING_PHANTOM, !answers[_i].may_be_stored);
    store(2, 1);
    expect_only(FINDING_PHANTOM, 1 + !answers[_i].may_be_stored);
}
END_TEST

START_TEST(a_504_explains_only_the_order_that_it_named)
{
    tell_order(504, 1);
    store(2, 1);
    expect_only(FINDING_PHANTOM, 1);
}
END_TEST

START_TEST(a_lost_cancel_is_found)
{
    sell(1);
    tell(ASK_CANCEL, 0, 0, STATUS_NO_ANSWER, 1);
    expect_clean();
    tell(ASK_CANCEL, 0, 0, 200, 1);
    expect_only(FINDING_LOST_CANCEL, 1);
}
END_TEST

START_TEST(a_refused_cancel_that_took_effect_is_found)
{
    store_cancel(sell(1));
    tell(ASK_CANCEL, 0, 0, 503, 1);
    expect_only(FINDING_PHANTOM_CANCEL, 1);
}
END_TEST

START_TEST(other_buyers_and_old_faults_do_not_count_against_a_shared_item)
{
    store(8, 5);
    item->closing.available = 2; /* an update was lost before the run */
    store_adjustment(10);
    item->opening = item->closing;
    item->shared = true;
    store(9, 3);
    sell(1);
    ck_assert_int_eq(expect_clean().sold_to_others, 3);
    tell_order(201, 2);
    expect_only(FINDING_LOST, 1);
}
END_TEST

START_TEST(a_sale_with_no_decided_order_cannot_tell)
{
    tell_order(503, NO_ID);
    sale_result result = {
        .audited = true, .told = history_summarize(&told), .books = expect_clean()};
    verdict_reach(&result, NULL);
    ck_assert_int_eq(result.verdict, SALE_UNCLEAR);
    ck_assert_ptr_nonnull(strstr(result.sentence, "503"));
}
END_TEST

START_TEST(the_figures_keep_the_three_outcomes_apart)
{
    for (int ms = 1; ms <= 100; ms++) {
        history_entry *entry = tell_order(ms <= 30 ? 201 : 409, ms);
        entry->sent_at = 0;
        entry->answered_at = ms * NS_PER_MS;
    }
    tell_order(503, NO_ID);
    tell_order(504, 200);
    tell(ASK_CANCEL, 0, 0, 200, 1);
    history_figures figures = history_summarize(&told);
    ck_assert(figures.sent == 102 && figures.accepted == 30 && figures.refused == 71 &&
              figures.unknown == 1 && figures.out_of_stock == 70);
    ck_assert(figures.p50_ms == 50 && figures.p99_ms == 99);
    ck_assert_double_eq_tol(figures.orders_per_second, 1000, 0.001);

    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    ck_assert(history_write(&told, out));
    fclose(out);
    ck_assert_ptr_nonnull(strstr(text, "\"status\":504,\"outcome\":\"unknown\"}\n"));
    free(text);
}
END_TEST

/* One request to a correct shop, which takes effect at `now`. Ids and keys are the same numbers. */
static history_entry *serve_at_random(uint64_t *seed)
{
    int64_t dice = random_between(seed, 0, 9);
    int old = (int)random_between(seed, 0, (int64_t)books.order_count);
    if (dice == 0) {
        int64_t delta = random_between(seed, -3, 8);
        bool possible = item->closing.available + delta >= 0;
        store_adjustment(possible ? delta : 0);
        return tell(ASK_ADJUST, delta, 0, possible ? 200 : 409, NO_ID);
    }
    if (dice <= 2 && old > 0) {
        store_cancel(&orders[old - 1]);
        return tell(ASK_CANCEL, 0, 0, 200, old);
    }
    if (dice == 3 && old % 2 == 1)
        return tell(ASK_ORDER, orders[old - 1].quantity, old, 201, old);
    int64_t quantity = random_between(seed, 1, 3);
    if (dice == 4 || item->closing.available < quantity)
        return tell(ASK_ORDER, quantity, 0, dice == 4 ? 503 : 409, NO_ID);
    int id = (int)books.order_count + 1;
    store(id, quantity);
    return tell(ASK_ORDER, quantity, id % 2 == 1 ? id : 0, 201, id);
}

static void stage_a_sound_run(uint64_t seed)
{
    open_shop();
    for (int i = 0; i < 300; i++) {
        history_entry *entry = serve_at_random(&seed);
        entry->sent_at -= random_between(&seed, 0, 40);
        entry->answered_at += random_between(&seed, 0, 40);
        int64_t fate = random_between(&seed, 0, 9);
        if (fate == 0 && entry->status == 201)
            entry->status = 504;
        if (fate == 1)
            entry->status = STATUS_NO_ANSWER;
        if (fate == 1 && entry->kind == ASK_ORDER)
            uuid_clear(entry->id);
    }
}

START_TEST(random_sound_runs_are_clean_until_an_order_vanishes)
{
    for (uint64_t seed = 1; seed <= 300; seed++) {
        stage_a_sound_run(seed);
        findings result = checker_judge(&told, &books);
        ck_assert_msg(findings_are_clean(&result), "seed %d", (int)seed);

        const history_entry *confirmed = told.entries;
        while (confirmed->status != 201)
            confirmed++;
        for (size_t i = 0; i < books.order_count; i++)
            if (uuid_compare(orders[i].id, confirmed->id) == 0)
                orders[i] = orders[--books.order_count];
        ck_assert_int_eq(checker_judge(&told, &books).found[FINDING_LOST], 1);
    }
}
END_TEST

START_TEST(a_replay_shows_that_a_refused_attempt_wrote)
{
    tell(ASK_ORDER, 1, 7, 503, NO_ID);
    tell(ASK_ORDER, 1, 7, 201, 1)->replayed = true;
    store(1, 1);
    expect_only(FINDING_PHANTOM, 1);
    told.entries[0].status = STATUS_NO_ANSWER;
    expect_clean();
}
END_TEST

/* One widget and one gadget. */
static history_entry *tell_cart(ask_kind kind, uint64_t key, int status, int id)
{
    told.sku_count = 2;
    history_entry *cart = tell(kind, 1, key, status, id);
    cart->second_item = 1;
    cart->second_quantity = 1;
    return cart;
}

static stored_order *store_gadget(int id)
{
    stored_order *line = store(id, 0);
    line->item = 1;
    line->quantity = 1;
    items[1].closing.sold++;
    items[1].closing.available--;
    return line;
}

START_TEST(a_cart_stored_in_part_is_found)
{
    tell_cart(ASK_ORDER, 7, 504, 1);
    tell_cart(ASK_ORDER, 7, 504, 1);
    store_gadget(1);
    expect_only(FINDING_TORN, 1);
    store(1, 1);
    tell_cart(ASK_ORDER, 7, 201, 1)->replayed = true;
    expect_clean();
    tell_cart(ASK_CANCEL, 0, 200, 1);
    expect_only(FINDING_LOST_CANCEL, 2);
}
END_TEST

START_TEST(a_refused_cart_is_judged_by_the_item_that_was_short)
{
    sell(1);
    sell(2);
    history_entry *cart = tell_cart(ASK_ORDER, 7, 409, NO_ID);
    expect_clean();
    cart->second_was_short = true;
    expect_only(FINDING_UNDERSOLD, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("checker");
    TCase *cases = test_case(suite, "histories");
    tcase_add_checked_fixture(cases, open_shop, close_shop);
    tcase_add_test(cases, a_sell_out_is_clean);
    tcase_add_test(cases, overselling_is_found);
    tcase_add_test(cases, a_lost_update_is_found_before_anything_is_oversold);
    tcase_add_test(cases, an_audit_that_disagrees_with_the_orders_is_found);
    tcase_add_test(cases, a_lost_or_doubled_restock_is_found);
    tcase_add_test(cases, underselling_is_found_even_if_the_item_sells_out_later);
    tcase_add_test(cases, a_refusal_after_a_confirmed_cancel_is_underselling);
    tcase_add_test(cases, an_unknown_order_that_was_not_placed_excuses_no_refusal);
    tcase_add_test(cases, a_lost_order_is_found);
    tcase_add_test(cases, an_order_stored_with_another_quantity_is_lost);
    tcase_add_test(cases, two_orders_for_one_key_are_found);
    tcase_add_test(cases, one_order_for_two_buyers_is_found);
    tcase_add_test(cases, an_order_listed_twice_is_found);
    tcase_add_test(cases, a_confirmed_key_leaves_no_room_for_an_unnamed_order);
    tcase_add_loop_test(cases, only_an_unknown_outcome_explains_an_unconfirmed_order, 0,
                        sizeof answers / sizeof *answers);
    tcase_add_test(cases, a_504_explains_only_the_order_that_it_named);
    tcase_add_test(cases, a_replay_shows_that_a_refused_attempt_wrote);
    tcase_add_test(cases, a_cart_stored_in_part_is_found);
    tcase_add_test(cases, a_refused_cart_is_judged_by_the_item_that_was_short);
    tcase_add_test(cases, a_lost_cancel_is_found);
    tcase_add_test(cases, a_refused_cancel_that_took_effect_is_found);
    tcase_add_test(cases, other_buyers_and_old_faults_do_not_count_against_a_shared_item);
    tcase_add_test(cases, a_sale_with_no_decided_order_cannot_tell);
    tcase_add_test(cases, the_figures_keep_the_three_outcomes_apart);
    tcase_add_test(cases, random_sound_runs_are_clean_until_an_order_vanishes);
    return suite;
}
