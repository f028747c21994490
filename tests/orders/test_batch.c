/* The shop's rules, with no store: a view is filled by hand and the commit is read back. */
#include <stdlib.h>

#include "common/random.h"
#include "service/orders/batch.h"
#include "tests/orders/operations.h"
#include "tests/support/suite.h"

static batch work;
static const cause trouble = {"trouble"};

/* Every item but "x" exists, with `available` left. */
static void read_stock(operation *const *ops, size_t count, int64_t available)
{
    ck_assert(batch_init(&work, ops, count));
    for (size_t i = 0; i < work.view.row_count; i++) {
        stock_row *row = &work.view.rows[i];
        if (row->sku[0] != 'x') {
            row->available = row->supplied = available;
            row->version = 7;
        }
    }
    for (size_t i = 0; i < work.view.lookup_count; i++)
        work.view.lookups[i].found = work.view.lookups[i].key == NULL;
}

#define READ(available, ...)                                                                       \
    operation *ops[] = {__VA_ARGS__};                                                              \
    read_stock(ops, sizeof ops / sizeof *ops, available)

static void decide_and_settle(store_status status)
{
    batch_decide(&work, STORE_FENCED);
    batch_settle(&work, status, &trouble);
}

static void clear(void)
{
    for (size_t i = 0; i < work.count; i++)
        free_operation(work.verdicts[i].op);
    batch_clear(&work);
}

START_TEST(later_orders_see_what_earlier_ones_left)
{
    READ(3, make_order("aa", ""), make_order("aa", ""), make_order("a", ""));
    decide_and_settle(STORE_OK);
    ck_assert_int_eq(ops[0]->outcome, OUTCOME_CREATED);
    ck_assert_int_eq(ops[1]->outcome, OUTCOME_OUT_OF_STOCK);
    ck_assert_int_eq(ops[1]->amount, 2);
    ck_assert_int_eq(ops[1]->item.available, 1);
    ck_assert_int_eq(ops[2]->outcome, OUTCOME_CREATED);
    ck_assert_uint_eq(work.commit.order_count, 2);
    ck_assert_uint_eq(work.commit.change_count, 1);
    ck_assert_int_eq(work.commit.changes[0].available, 0);
    ck_assert_int_eq(work.commit.changes[0].sold_delta, 3);
}
END_TEST

START_TEST(a_refused_cart_writes_nothing)
{
    READ(1, make_order("abb", ""), make_order("ax", ""));
    decide_and_settle(STORE_OK);
    ck_assert_int_eq(ops[0]->outcome, OUTCOME_OUT_OF_STOCK);
    ck_assert_str_eq(ops[0]->item.sku, "b");
    ck_assert_int_eq(ops[1]->outcome, OUTCOME_NO_ITEM);
    ck_assert_str_eq(ops[1]->item.sku, "x");
    ck_assert_uint_eq(work.commit.change_count, 0);
}
END_TEST

START_TEST(a_key_counts_once_within_a_batch)
{
    READ(1, make_order("ab", "k"), make_order("ba", "k"), make_order("a", "k"));
    decide_and_settle(STORE_OK);
    ck_assert_int_eq(ops[1]->outcome, OUTCOME_REPLAYED);
    ck_assert_mem_eq(&ops[1]->order.id, &ops[0]->order.id, sizeof(order_id));
    ck_assert_str_eq(ops[1]->order.lines[0].sku, "a");
    ck_assert_int_eq(ops[2]->outcome, OUTCOME_KEY_REUSED);
    ck_assert_uint_eq(work.commit.order_count, 1);
}
END_TEST

START_TEST(a_cancel_counts_once_within_a_batch)
{
    operation *order = make_order("aa", "");
    READ(0, make_cancel(order), make_cancel(order));
    free_operation(order);
    decide_and_settle(STORE_OK);
    ck_assert(ops[0]->order.cancelled && ops[1]->order.cancelled);
    ck_assert_uint_eq(work.commit.cancel_count, 1);
    ck_assert_int_eq(work.commit.changes[0].available, 2);
}
END_TEST

START_TEST(supply_stays_between_zero_and_the_limit)
{
    READ(SUPPLIED_MAX, make_supply(OPERATION_ADJUST, 'a', 1),
         make_supply(OPERATION_SET_STOCK, 'a', 2), make_supply(OPERATION_ADJUST, 'a', -3),
         make_supply(OPERATION_ADJUST, 'x', 1), make_supply(OPERATION_SET_STOCK, 'x', 0));
    decide_and_settle(STORE_OK);
    ck_assert_int_eq(ops[0]->outcome, OUTCOME_TOO_MUCH);
    ck_assert_int_eq(ops[1]->item.supplied, 2);
    ck_assert_int_eq(ops[2]->outcome, OUTCOME_OUT_OF_STOCK);
    ck_assert_int_eq(ops[3]->outcome, OUTCOME_NO_ITEM);
    ck_assert_int_eq(ops[4]->outcome, OUTCOME_CREATED);
    ck_assert_uint_eq(work.commit.change_count, 2);
}
END_TEST

START_TEST(a_refused_commit_decides_even_the_refusals_again)
{
    READ(1, make_order("a", ""), make_supply(OPERATION_ADJUST, 'a', -1));
    decide_and_settle(STORE_STALE);
    ck_assert(work.verdicts[0].again && work.verdicts[1].again);
    ck_assert_int_eq(ops[1]->amount, -1);
}
END_TEST

START_TEST(an_unknown_commit_is_never_shown_as_sold_out)
{
    READ(1, make_order("a", "k"), make_order("a", "k"), make_order("a", ""));
    decide_and_settle(STORE_UNKNOWN);
    ck_assert_int_eq(ops[0]->outcome, OUTCOME_UNKNOWN);
    ck_assert_int_eq(ops[1]->outcome, OUTCOME_UNKNOWN);
    ck_assert_mem_eq(&ops[1]->order.id, &ops[0]->order.id, sizeof(order_id));
    ck_assert_int_eq(ops[2]->outcome, OUTCOME_STORE_TROUBLE);
    ck_assert(!work.verdicts[0].again);
}
END_TEST

START_TEST(random_batches_commit_exactly_what_they_confirm)
{
    uint64_t seed = (uint64_t)_i;
    operation *ops[40];
    for (size_t i = 0; i < 40; i++) {
        char skus[4] = {0};
        for (int64_t line = random_between(&seed, 0, 2); line >= 0; line--)
            skus[line] = (char)random_between(&seed, 'a', 'c');
        ops[i] = random_between(&seed, 0, 4) > 0
                     ? make_order(skus, "")
                     : make_supply(OPERATION_ADJUST, skus[0], random_between(&seed, -4, 4));
    }
    read_stock(ops, 40, 10);
    decide_and_settle(STORE_OK);

    int64_t left[3] = {10, 10, 10};
    for (size_t i = 0; i < 40; i++) {
        if (ops[i]->outcome == OUTCOME_OUT_OF_STOCK)
            ck_assert_int_lt(left[ops[i]->item.sku[0] - 'a'], ops[i]->amount);
        else if (ops[i]->kind == OPERATION_ADJUST)
            left[ops[i]->item.sku[0] - 'a'] += ops[i]->amount;
        else
            for (size_t line = 0; line < ops[i]->order.line_count; line++)
                left[ops[i]->order.lines[line].sku[0] - 'a'] -= ops[i]->order.lines[line].quantity;
        ck_assert(left[0] >= 0 && left[1] >= 0 && left[2] >= 0);
    }
    ck_assert_uint_eq(work.commit.change_count, 3);
    for (size_t i = 0; i < 3; i++) {
        const stock_change *change = &work.commit.changes[i];
        ck_assert_int_eq(change->available, left[i]);
        ck_assert_int_eq(change->available + change->sold_delta, 10 + change->supplied_delta);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("batch");
    TCase *rules = test_case(suite, "rules");
    tcase_add_checked_fixture(rules, NULL, clear);
    tcase_add_test(rules, later_orders_see_what_earlier_ones_left);
    tcase_add_test(rules, a_refused_cart_writes_nothing);
    tcase_add_test(rules, a_key_counts_once_within_a_batch);
    tcase_add_test(rules, a_cancel_counts_once_within_a_batch);
    tcase_add_test(rules, supply_stays_between_zero_and_the_limit);
    tcase_add_test(rules, a_refused_commit_decides_even_the_refusals_again);
    tcase_add_test(rules, an_unknown_commit_is_never_shown_as_sold_out);
    tcase_add_loop_test(rules, random_batches_commit_exactly_what_they_confirm, 0, 10);
    return suite;
}
