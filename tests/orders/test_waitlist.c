/* Which waiting changes run, and which locks are kept, against a pretend lock server. */
#include <utlist.h>

#include "common/random.h"
#include "service/orders/waitlist.h"
#include "tests/orders/operations.h"
#include "tests/support/suite.h"

enum {
    INSTANCES = 3,
    ITEMS = 4
};

static waitlist lists[INSTANCES];
static waitlist *const list = &lists[0];

static void set_up(void)
{
    for (int i = 0; i < INSTANCES; i++)
        lists[i].batch_limit = 100;
}

static void finish(waitlist *from, waiter *each)
{
    operation *op = each->op;
    waitlist_remove(from, each);
    free_operation(op);
}

static void tear_down(void)
{
    for (waitlist *each = lists; each < lists + INSTANCES; each++) {
        while (each->waiters != NULL)
            finish(each, each->waiters);
        for (waiting_item *item = each->items; item != NULL; item = item->hh.next)
            item->state = ITEM_UNASKED;
        waitlist_tidy(each);
        ck_assert_ptr_null(each->items);
    }
}

static waiter *add(const char *skus)
{
    ck_assert(waitlist_add(list, make_order(skus, "")));
    return list->waiters->prev;
}

static waiting_item *report(const char *sku, item_state state)
{
    waiting_item *item = waitlist_find(list, sku);
    waitlist_report(item, state, 0);
    return item;
}

START_TEST(a_contended_item_holds_up_no_other)
{
    waiter *stuck = add("a"), *free_to_go = add("b");
    waiting_item *a = report("a", ITEM_BLOCKED), *b = report("b", ITEM_HELD);
    waitlist_plan(list, 0);
    ck_assert(stuck->plan == WAITER_WAITS && a->wanted);
    ck_assert(free_to_go->plan == WAITER_IN_BATCH && !b->keep);
}
END_TEST

START_TEST(a_cart_keeps_only_what_sorts_before_its_blocker)
{
    add("cba");
    waiting_item *a = report("a", ITEM_HELD), *b = report("b", ITEM_BLOCKED),
                 *c = report("c", ITEM_HELD);
    waitlist_plan(list, 0);
    ck_assert(a->keep && b->wanted && !c->keep && !c->wanted);
}
END_TEST

START_TEST(a_cart_lets_go_when_its_patience_ends)
{
    add("ab");
    waiting_item *a = report("a", ITEM_HELD), *b = report("b", ITEM_BLOCKED);
    int64_t patience = waitlist_plan(list, 0);
    ck_assert(a->keep && patience < CLOCK_NEVER);
    waitlist_plan(list, patience);
    ck_assert(!a->keep && !a->wanted && b->wanted);

    report("a", ITEM_UNASKED);
    report("b", ITEM_HELD);
    ck_assert_int_eq(waitlist_plan(list, 0), 2 * patience);
    ck_assert(a->wanted && b->keep);
}
END_TEST

START_TEST(a_kept_hold_leaves_a_turn_for_its_cart)
{
    list->batch_limit = 2;
    waiter *cart = add("ab"), *first = add("a"), *second = add("a");
    report("a", ITEM_HELD);
    report("b", ITEM_BLOCKED);
    waitlist_plan(list, 0);
    ck_assert(first->plan == WAITER_IN_BATCH && second->plan == WAITER_WAITS);
    finish(list, first);
    report("b", ITEM_HELD);
    waitlist_plan(list, 0);
    ck_assert(cart->plan == WAITER_IN_BATCH && second->plan == WAITER_WAITS);
}
END_TEST

START_TEST(the_late_and_the_abandoned_give_up)
{
    waiter *late = add("a"), *abandoned = add("b");
    late->op->deadline = 5;
    atomic_store(&abandoned->op->abandoned, true);
    waiting_item *a = report("a", ITEM_BLOCKED);
    report("b", ITEM_HELD);
    ck_assert_int_eq(waitlist_plan(list, 0), 5);
    ck_assert_int_eq(abandoned->plan, WAITER_GAVE_UP);
    waitlist_plan(list, 5);
    ck_assert(late->plan == WAITER_GAVE_UP && !a->wanted);
}
END_TEST

/* Each instance's place in the line for each item; 0 if it is not in line. The lowest holds. */
static int tickets[ITEMS][INSTANCES], last_ticket;

static item_state state_on_server(int item, int instance)
{
    for (int other = 0; other < INSTANCES; other++)
        if (tickets[item][other] != 0 && tickets[item][other] < tickets[item][instance])
            return ITEM_BLOCKED;
    return ITEM_HELD;
}

static void take_a_round(int instance, uint64_t *seed)
{
    waitlist *own = &lists[instance];
    for (waiting_item *item = own->items; item != NULL; item = item->hh.next)
        if (item->state != ITEM_UNASKED && random_between(seed, 0, 1))
            waitlist_report(item, state_on_server(item->sku[0] - 'a', instance), 0);
    waitlist_plan(own, 0);
    ck_assert_uint_le(own->batch_size, own->batch_limit);

    waiter *each, *next;
    DL_FOREACH_SAFE (own->waiters, each, next) {
        if (each->plan != WAITER_IN_BATCH)
            continue;
        for (size_t i = 0; i < each->item_count; i++) {
            ck_assert_int_eq(each->items[i]->state, ITEM_HELD);
            ck_assert_uint_le(each->items[i]->served, own->batch_limit);
        }
        finish(own, each);
    }
    for (waiting_item *item = own->items; item != NULL; item = item->hh.next) {
        int *ticket = &tickets[item->sku[0] - 'a'][instance];
        if (item->state == ITEM_HELD ? !item->keep : !item->wanted) {
            *ticket = 0;
            item->state = ITEM_UNASKED;
        }
        if (item->state == ITEM_UNASKED && item->wanted) {
            *ticket = ++last_ticket;
            item->state = ITEM_ASKED;
        }
    }
    waitlist_tidy(own);
}

/* Time stands still, so no cart runs out of patience: the order of the items alone must do it. */
START_TEST(random_carts_never_deadlock)
{
    uint64_t seed = (uint64_t)_i;
    for (int i = 0; i < INSTANCES; i++)
        lists[i].batch_limit = (size_t[]){1, 2, 100}[_i % 3];
    for (int round = 0; round < 20000; round++) {
        if (round < 600 && random_between(&seed, 0, 1)) {
            char skus[4] = {0};
            for (int64_t line = random_between(&seed, 0, 2); line >= 0; line--)
                skus[line] = (char)random_between(&seed, 'a', 'a' + ITEMS - 1);
            waitlist_add(&lists[random_between(&seed, 0, INSTANCES - 1)], make_order(skus, ""));
        }
        take_a_round((int)random_between(&seed, 0, INSTANCES - 1), &seed);
        if (round > 600 && !lists[0].items && !lists[1].items && !lists[2].items)
            return;
    }
    ck_abort_msg("some carts never finished");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("waitlist");
    TCase *plans = test_case(suite, "plans");
    tcase_add_checked_fixture(plans, set_up, tear_down);
    tcase_add_test(plans, a_contended_item_holds_up_no_other);
    tcase_add_test(plans, a_cart_keeps_only_what_sorts_before_its_blocker);
    tcase_add_test(plans, a_cart_lets_go_when_its_patience_ends);
    tcase_add_test(plans, a_kept_hold_leaves_a_turn_for_its_cart);
    tcase_add_test(plans, the_late_and_the_abandoned_give_up);
    tcase_add_loop_test(plans, random_carts_never_deadlock, 0, 12);
    return suite;
}
