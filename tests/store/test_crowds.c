/* Threads and processes on one store, of either kind. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/books.h"

enum {
    PROCESSES = 4,
    THREADS = 8,
    SALES_EACH = 20,
    CONFIRMED_MAX = 20000
};

static books b;

static struct shared {
    atomic_bool go, stop;
    atomic_int failures;
    atomic_size_t confirmed;
    order_id ids[CONFIRMED_MAX];
} * shared;

static void prepare(int kind)
{
    b = books_prepare(kind);
    shared = rig_shared_memory(b.rig, sizeof *shared);
}

/* Half the threads fight over one item, and the others have one each. */
static void *sell_some(void *index)
{
    char sku[32] = "hot";
    if (*(int *)index % 2 == 1)
        snprintf(sku, sizeof sku, "item-%d", *(int *)index);
    for (int i = 0; i < SALES_EACH; i++)
        if (books_sell(b.store, sku, 1, NULL) != STORE_OK)
            shared->failures++;
    return NULL;
}

static bool open_in_child(void)
{
    int64_t give_up_at = IN_TIME;
    while (!shared->go && clock_now() < give_up_at)
        clock_sleep_until(clock_now() + 50 * NS_PER_US);
    cause why;
    if (store_open(&b.options, &b.store, &why) == STORE_OK)
        return true;
    fprintf(stderr, "%s\n", why.text);
    return false;
}

static int open_and_sell_once(void *unused)
{
    (void)unused;
    bool sold = open_in_child() && books_sell(b.store, "widget", 1, NULL) == STORE_OK;
    store_close(b.store);
    return !sold;
}

static int sell_on_many_threads(void *unused)
{
    (void)unused;
    if (!open_in_child())
        return 1;
    pthread_t threads[THREADS];
    int indexes[THREADS];
    for (int i = 0; i < THREADS; i++) {
        indexes[i] = i;
        pthread_create(&threads[i], NULL, sell_some, &indexes[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    store_close(b.store);
    return shared->failures;
}

static void run_together(int (*function)(void *))
{
    rig_process *children[PROCESSES];
    shared->go = false;
    for (int i = 0; i < PROCESSES; i++)
        children[i] = rig_fork(b.rig, function, NULL);
    shared->go = true;
    for (int i = 0; i < PROCESSES; i++)
        ck_assert_msg(rig_wait(children[i]) == 0, "%s", rig_errors(children[i]));
}

START_TEST(instances_that_create_the_store_together_share_it)
{
    enum {
        ROUNDS = 8
    };
    prepare(_i);
    store_options stores[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        b.options.shop = rig_format(b.rig, "shop-%d", i);
        if (b.redis == NULL)
            b.options.location = rig_path(b.rig, b.options.shop);
        stores[i] = b.options;
        run_together(open_and_sell_once);
    }
    for (int i = 0; i < ROUNDS; i++) {
        store *s = books_open(&stores[i]);
        ck_assert_int_eq(books_audit(s), PROCESSES);
        store_close(s);
    }
    books_end(&b);
}
END_TEST

START_TEST(processes_and_threads_lose_no_update)
{
    prepare(_i);
    run_together(sell_on_many_threads);
    b.store = books_open(&b.options);
    ck_assert_int_eq(books_audit(b.store), PROCESSES * THREADS * SALES_EACH);
    ck_assert_uint_eq(books_order_count(b.store), PROCESSES * THREADS * SALES_EACH);
    books_end(&b);
}
END_TEST

static int sell_until_killed(void *unused)
{
    (void)unused;
    if (!open_in_child())
        return 1;
    int64_t give_up_at = IN_TIME;
    while (shared->confirmed < CONFIRMED_MAX && clock_now() < give_up_at) {
        if (books_sell(b.store, "widget", 1, &shared->ids[shared->confirmed]) == STORE_OK)
            shared->confirmed++;
    }
    return 0;
}

START_TEST(confirmed_orders_survive_kill_9)
{
    enum {
        KILLS = 4
    };
    prepare(_i);
    shared->go = true;
    for (int i = 0; i < KILLS; i++) {
        size_t enough = shared->confirmed + 20;
        rig_process *seller = rig_fork(b.rig, sell_until_killed, NULL);
        WAIT_UNTIL(shared->confirmed >= enough);
        if (b.redis != NULL)
            rig_redis_kill(b.redis);
        rig_kill(seller);
        if (b.redis != NULL)
            rig_redis_restart(b.redis);
    }
    b.store = books_open(&b.options);
    for (size_t i = 0; i < shared->confirmed; i++)
        ck_assert(books_has_order(b.store, &shared->ids[i]));
    ck_assert_int_le(books_audit(b.store), (int64_t)shared->confirmed + KILLS);
    books_end(&b);
}
END_TEST

enum {
    ITEMS = 1200 /* several pages of an audit */
};

static void put_many_items(void)
{
    stock_row *rows = rig_allocate(b.rig, ITEMS * sizeof *rows);
    stock_change *changes = rig_allocate(b.rig, ITEMS * sizeof *changes);
    for (int i = 0; i < ITEMS; i++) {
        snprintf(rows[i].sku, sizeof rows[i].sku, "%04d", i);
        changes[i] = (stock_change){&rows[i], .available = 1000, .supplied_delta = 1000};
    }
    store_commit commit = {.changes = changes, .change_count = ITEMS};
    ck_assert_int_eq(store_write(b.store, &commit, IN_TIME, NULL), STORE_OK);
}

static void *sell_and_cancel(void *unused)
{
    (void)unused;
    int64_t give_up_at = IN_TIME;
    for (int i = 0; !shared->stop && clock_now() < give_up_at; i++) {
        char sku[16];
        snprintf(sku, sizeof sku, "%04d", i * 401 % ITEMS);
        order_id id;
        if (books_sell(b.store, sku, 1 + i % 3, &id) != STORE_OK ||
            (i % 2 == 0 && books_cancel(b.store, &id) != STORE_OK))
            shared->failures++;
        shared->confirmed++;
    }
    return NULL;
}

/* Now and then it waits, in the middle of the audit, for more commits. */
static void check_and_dawdle(void *visits, const stock_row *row)
{
    int index = (*(int *)visits)++;
    if (row->available + row->sold != row->supplied || strtol(row->sku, NULL, 10) != index)
        shared->failures++;
    size_t enough = shared->confirmed + 4;
    if (index % 300 == 0)
        WAIT_UNTIL(shared->confirmed >= enough);
}

START_TEST(an_audit_balances_while_orders_and_cancels_go_on)
{
    prepare(_i);
    b.store = books_open(&b.options);
    put_many_items();
    ck_assert_int_eq(books_sell_many(b.store, "0007", 10000, NULL), STORE_OK);
    pthread_t sellers[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&sellers[i], NULL, sell_and_cancel, NULL);
    for (int round = 0; round < 10; round++) {
        int visits = 0;
        ck_assert_int_eq(store_audit(b.store, NULL, check_and_dawdle, &visits, 20000, NULL),
                         STORE_OK);
        ck_assert_int_eq(visits, ITEMS);
    }
    shared->stop = true;
    for (int i = 0; i < 2; i++)
        pthread_join(sellers[i], NULL);
    ck_assert_int_eq(shared->failures, 0);
    books_end(&b);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("store crowds");
    TCase *both = test_case(suite, "both stores");
    tcase_add_loop_test(both, instances_that_create_the_store_together_share_it, 0, STORE_KINDS);
    tcase_add_loop_test(both, processes_and_threads_lose_no_update, 0, STORE_KINDS);
    tcase_add_loop_test(both, confirmed_orders_survive_kill_9, 0, STORE_KINDS);
    tcase_add_loop_test(both, an_audit_balances_while_orders_and_cancels_go_on, 0, STORE_KINDS);
    return suite;
}
