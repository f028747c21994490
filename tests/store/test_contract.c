/* store.h, case by case, on both stores. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/books.h"

static books b;
static cause why;

static store_status commit(const sale *one)
{
    return store_write(b.store, &one->commit, IN_TIME, &why);
}

static void prepare(sale *one, const char *sku, int64_t quantity, const char *key)
{
    ck_assert_int_eq(sale_prepare(one, b.store, sku, quantity, key), STORE_OK);
}

static void assert_row(const char *sku, int64_t available, int64_t sold, int64_t supplied)
{
    stock_row row = books_row(b.store, sku);
    ck_assert_int_eq(row.available, available);
    ck_assert_int_eq(row.sold, sold);
    ck_assert_int_eq(row.supplied, supplied);
}

static void keep_row(void *kept, const stock_row *row)
{
    *(stock_row *)kept = *row;
}

static stock_row audit_of(const char *sku)
{
    stock_row row = {0};
    ck_assert_int_eq(store_audit(b.store, sku, keep_row, &row, 20000, &why), STORE_OK);
    return row;
}

START_TEST(an_order_is_found_by_id_and_by_key_after_reopening)
{
    b = books_start(_i);
    books_put(b.store, "widget", 10);
    sale one;
    prepare(&one, "widget", 3, "key");
    one.order.token = UINT64_MAX - 1;
    ck_assert_int_eq(commit(&one), STORE_OK);
    store_close(b.store);
    b.store = books_open(&b.options);

    order_lookup lookups[] = {{.order.id = one.order.id},
                              {.key = "other"},
                              {.order.id = order_id_make()},
                              {.key = "key"}};
    stock_row rows[] = {{.sku = "missing", .available = 7, .version = 7}, {.sku = "widget"}};
    ck_assert_int_eq(store_read(b.store, &(store_view){rows, 2, lookups, 4}, IN_TIME, &why),
                     STORE_OK);
    ck_assert(rows[0].version == 0 && rows[0].available == 0);
    ck_assert(rows[1].version == 2 && rows[1].available == 7);
    ck_assert(!lookups[1].found && !lookups[2].found);
    for (size_t i = 0; i < 4; i += 3) {
        const order_record *order = &lookups[i].order;
        ck_assert(lookups[i].found && !order->cancelled && order->line_count == 1);
        ck_assert_mem_eq(&order->id, &one.order.id, sizeof order->id);
        ck_assert_uint_eq(order->token, UINT64_MAX - 1);
        ck_assert_str_eq(order->lines[0].sku, "widget");
        ck_assert_int_eq(order->lines[0].quantity, 3);
        free(order->lines);
    }
    ck_assert_int_eq(store_ping(b.store, IN_TIME, &why), STORE_OK);
    books_end(&b);
}
END_TEST

/* A reads and stalls, B reads, A writes, B writes: no comparison of tokens would refuse either. */
START_TEST(the_fence_refuses_the_second_of_two_writers_whatever_their_tokens)
{
    b = books_start(_i);
    const uint64_t tokens[][2] = {{1, 2}, {2, 2}, {2, 1}};
    for (int64_t round = 0; round < 3; round++) {
        books_put(b.store, "widget", 1);
        sale first, second;
        prepare(&first, "widget", 1, NULL);
        prepare(&second, "widget", 1, "second");
        first.order.token = tokens[round][0];
        second.order.token = tokens[round][1];
        ck_assert_int_eq(commit(&first), STORE_OK);
        ck_assert_int_eq(commit(&second), STORE_STALE);
        ck_assert(!books_has_order(b.store, &second.order.id));
        assert_row("widget", 0, round + 1, round + 1);
    }
    books_end(&b);
}
END_TEST

START_TEST(the_fence_sees_a_row_that_changed_and_changed_back)
{
    b = books_start(_i);
    sale before_creation, before_changes;
    prepare(&before_creation, "widget", 1, NULL);
    books_put(b.store, "widget", 5);
    prepare(&before_changes, "widget", 1, NULL);
    books_put(b.store, "widget", 4);
    books_put(b.store, "widget", 5);
    ck_assert_int_eq(commit(&before_creation), STORE_STALE);
    ck_assert_int_eq(commit(&before_changes), STORE_STALE);
    books_end(&b);
}
END_TEST

START_TEST(a_blind_write_loses_an_update_and_the_audit_shows_it)
{
    b = books_start(_i);
    books_put(b.store, "widget", 1);
    sale first, second;
    prepare(&first, "widget", 1, NULL);
    prepare(&second, "widget", 1, NULL);
    first.commit.rule = second.commit.rule = STORE_BLIND;
    ck_assert_int_eq(commit(&first), STORE_OK);
    ck_assert_int_eq(commit(&second), STORE_OK);
    stock_row row = audit_of("widget");
    ck_assert(row.sold == 2 && row.supplied == 1 && row.available == 0);
    books_end(&b);
}
END_TEST

START_TEST(the_audit_adds_up_orders_and_ignores_the_counter)
{
    b = books_start(_i);
    books_put(b.store, "widget", 10);
    sale one;
    prepare(&one, "widget", 3, NULL);
    one.change.sold_delta = 8;
    ck_assert_int_eq(commit(&one), STORE_OK);
    ck_assert_int_eq(audit_of("widget").sold, 3);
    ck_assert_int_eq(audit_of(NULL).sold, 3);
    ck_assert_uint_eq(audit_of("wid").version, 0);
    books_end(&b);
}
END_TEST

START_TEST(the_largest_numbers_stay_exact)
{
    b = books_start(_i);
    books_put(b.store, "widget", SUPPLIED_MAX - 1);
    sale one;
    prepare(&one, "widget", QUANTITY_MAX, NULL);
    one.commit.rule = STORE_ATOMIC;
    one.change.supplied_delta = 2;
    ck_assert_int_eq(commit(&one), STORE_STALE);
    one.change.supplied_delta = 1;
    ck_assert_int_eq(commit(&one), STORE_OK);
    ck_assert_int_eq(one.change.after.available, SUPPLIED_MAX - QUANTITY_MAX);
    assert_row("widget", SUPPLIED_MAX - QUANTITY_MAX, QUANTITY_MAX, SUPPLIED_MAX);
    ck_assert_int_eq(books_sell(b.store, "widget", 1, NULL), STORE_OK);
    ck_assert_int_eq(books_audit(b.store), QUANTITY_MAX + 1);
    books_end(&b);
}
END_TEST

START_TEST(a_key_and_a_cancel_work_once)
{
    b = books_start(_i);
    books_put(b.store, "widget", 10);
    sale first, repeat;
    prepare(&first, "widget", 2, "key");
    prepare(&repeat, "widget", 2, "key");
    ck_assert_int_eq(commit(&first), STORE_OK);
    ck_assert_int_eq(commit(&repeat), STORE_RACED); /* though it is stale too */
    ck_assert_int_eq(books_cancel(b.store, &first.order.id), STORE_OK);
    ck_assert_int_eq(books_cancel(b.store, &first.order.id), STORE_RACED);
    assert_row("widget", 10, 0, 10);
    ck_assert_int_eq(books_audit(b.store), 0);
    books_end(&b);
}
END_TEST

START_TEST(users_text_stays_text_and_lists_in_byte_order)
{
    char longest[SKU_MAX + 1] = "";
    memset(longest, 'z', SKU_MAX);
    const char *skus[] = {" ",     "'); DROP TABLE stock;--",
                          "(a",    "+",
                          "-",     "007",
                          "1e3",   "7",
                          "A",     "[a",
                          "a",     "a %s b",
                          longest, "{}",
                          "é",     "商品"};
    const size_t count = sizeof skus / sizeof *skus;
    b = books_start(_i);
    for (size_t i = count; i-- > 0;) {
        books_put(b.store, skus[i], 100);
        sale one;
        prepare(&one, skus[i], (int64_t)i + 1, skus[i]);
        ck_assert_int_eq(commit(&one), STORE_OK);
    }
    store_page page = {.limit = 1};
    for (size_t i = 0; i < count; i++) {
        ck_assert_int_eq(store_list_stock(b.store, &page, IN_TIME, &why), STORE_OK);
        ck_assert_uint_eq(page.count, 1);
        ck_assert_str_eq(page.rows[0].sku, skus[i]);
        ck_assert_str_eq(page.next, i + 1 < count ? skus[i] : "");
        ck_assert_int_eq(audit_of(skus[i]).sold, (int64_t)i + 1);
        memcpy(page.after, page.next, sizeof page.after);
        store_page_free(&page);
    }
    books_end(&b);
}
END_TEST

START_TEST(a_made_up_cursor_is_refused)
{
    b = books_start(_i);
    ck_assert_uint_eq(books_order_count(b.store), 0);
    ck_assert_int_eq(books_sell_many(b.store, "widget", 3, &why), STORE_OK);
    const char *cursors[] = {"x", "-1", "1 ", "20", "40", "99999", "99999999999999999999999"};
    for (size_t i = 0; i < sizeof cursors / sizeof *cursors; i++) {
        store_page page = {.limit = 10};
        snprintf(page.after, sizeof page.after, "%s", cursors[i]);
        ck_assert_int_eq(store_list_orders(b.store, &page, IN_TIME, &why), STORE_BAD_CURSOR);
    }
    books_end(&b);
}
END_TEST

/* More of everything than Lua can pass to one command. */
START_TEST(a_huge_commit_is_whole)
{
    enum {
        CARTS = 90,
        ITEMS = CARTS * CART_LINES_MAX
    };
    b = books_start(_i);
    stock_row *rows = rig_allocate(b.rig, ITEMS * sizeof *rows);
    stock_change *changes = rig_allocate(b.rig, ITEMS * sizeof *changes);
    order_line *lines = rig_allocate(b.rig, ITEMS * sizeof *lines);
    for (size_t i = 0; i < ITEMS; i++) {
        snprintf(rows[i].sku, sizeof rows[i].sku, "%0128zu", i);
        memcpy(lines[i].sku, rows[i].sku, sizeof rows[i].sku);
        lines[i].quantity = 2;
        changes[i] = (stock_change){&rows[i], .available = (int64_t)i, .sold_delta = 2,
                                    .supplied_delta = (int64_t)i + 2};
    }
    order_record carts[CARTS];
    order_entry entries[CARTS];
    for (size_t i = 0; i < CARTS; i++) {
        carts[i] = (order_record){.id = order_id_make(),
                                  .line_count = CART_LINES_MAX,
                                  .lines = &lines[i * CART_LINES_MAX]};
        entries[i] = (order_entry){.order = &carts[i]};
    }
    store_commit huge = {STORE_FENCED, changes, ITEMS, entries, CARTS, NULL, 0};
    ck_assert_msg(store_write(b.store, &huge, IN_TIME, &why) == STORE_OK, "%s", why.text);
    ck_assert_int_eq(store_read(b.store, &(store_view){rows, ITEMS, NULL, 0}, IN_TIME, &why),
                     STORE_OK);
    for (size_t i = 0; i < ITEMS; i += 499)
        ck_assert_int_eq(rows[i].available, (int64_t)i);
    ck_assert_int_eq(books_sell_many(b.store, "widget", 5000, &why), STORE_OK);
    ck_assert_int_eq(books_audit(b.store), 2 * ITEMS + 5000);
    ck_assert_uint_eq(books_order_count(b.store), CARTS + 5000);
    books_end(&b);
}
END_TEST

START_TEST(a_commit_past_its_deadline_never_begins)
{
    b = books_start(_i);
    sale late;
    prepare(&late, "widget", 1, NULL);
    ck_assert_int_eq(store_write(b.store, &late.commit, clock_now(), &why), STORE_UNAVAILABLE);
    ck_assert_int_eq(store_write(b.store, &late.commit, CLOCK_NEVER, &why), STORE_OK);
    ck_assert_uint_eq(books_order_count(b.store), 1);
    books_end(&b);
}
END_TEST

START_TEST(an_unsafe_mode_refuses_a_safe_modes_store)
{
    b = books_start(_i);
    b.options.safe_mode = false;
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, "a safe mode created this store");

    store_options other = {.location = b.redis ? b.options.location : rig_path(b.rig, "other.db"),
                           .shop = "other"};
    store_close(books_open(&other));
    other.safe_mode = true;
    store_close(books_open(&other));
    other.safe_mode = false;
    store_close(books_open(&other));
    books_end(&b);
}
END_TEST

Suite *test_suite(void)
{
    const TTest *tests[] = {an_order_is_found_by_id_and_by_key_after_reopening,
                            the_fence_refuses_the_second_of_two_writers_whatever_their_tokens,
                            the_fence_sees_a_row_that_changed_and_changed_back,
                            a_blind_write_loses_an_update_and_the_audit_shows_it,
                            the_audit_adds_up_orders_and_ignores_the_counter,
                            the_largest_numbers_stay_exact,
                            a_key_and_a_cancel_work_once,
                            users_text_stays_text_and_lists_in_byte_order,
                            a_made_up_cursor_is_refused,
                            a_huge_commit_is_whole,
                            a_commit_past_its_deadline_never_begins,
                            an_unsafe_mode_refuses_a_safe_modes_store};
    Suite *suite = suite_create("store contract");
    TCase *both = test_case(suite, "both stores");
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        tcase_add_loop_test(both, tests[i], 0, STORE_KINDS);
    return suite;
}
