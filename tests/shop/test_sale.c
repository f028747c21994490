/* Three real instances under a crowd, with no fault. */
#include "tests/shop/buyers.h"

/* Each test runs on SQLite and on Redis, under `on` and then under `atomic`. */
static rig_shop *open_shop(int run, int64_t widgets)
{
    rig_shop *shop = rig_shop_start(
        rig_open(),
        &(rig_shop_options){.instances = 3,
                            .redis_store = run % 2,
                            .lock = run < 2 ? "on" : "atomic",
                            .flags = RIG_LIST("--wait-ms", "60000", "--lease-ms", "60000")});
    rig_put_stock(shop->instances[0], "widget", widgets);
    return shop;
}

START_TEST(two_thousand_buyers_get_exactly_the_hundred_units)
{
    rig_shop *shop = open_shop(_i, 100);
    crowd buyers = {shop, 2000};
    crowd_run(&buyers);
    ck_assert_int_eq(buyers.by_status[201], 100);
    ck_assert_int_eq(buyers.by_status[409], 1900);
    assert_books(shop, "widget", 100, 0);
    ck_assert_double_eq(rig_shop_metric(shop, "stocklock_fence_refusals_total"), 0);
    ck_assert_double_eq(rig_shop_metric(shop, "stocklock_lock_reentries_total"),
                        rig_shop_metric(shop, "stocklock_batch_size_count"));
}
END_TEST

START_TEST(refused_orders_use_up_no_stock)
{
    rig_shop *shop = open_shop(_i, 30);
    rig_put_stock(shop->instances[0], "zero", 0);
    crowd buyers = {shop, 120,
                    .bodies = RIG_LIST("{\"sku\":\"widget\",\"quantity\":31}", ONE_WIDGET,
                                       "{\"items\":[" ONE_WIDGET ",{\"sku\":\"zero\"}]}",
                                       "{\"items\":[" ONE_WIDGET ",{\"sku\":\"unknown\"}]}")};
    crowd_run(&buyers);
    ck_assert_int_eq(buyers.by_status[201], 30);
    assert_books(shop, "widget", 30, 0);
}
END_TEST

START_TEST(one_key_sent_fifty_times_is_one_order)
{
    rig_shop *shop = open_shop(_i, 5);
    crowd buyers = {shop, 50, .headers = RIG_LIST("Idempotency-Key: once")};
    crowd_run(&buyers);
    ck_assert_int_eq(buyers.by_status[201], 50);
    ck_assert_int_eq(buyers.replays, 49);
    ck_assert_int_eq(buyers.other_ids, 0);
    assert_books(shop, "widget", 1, 4);
}
END_TEST

/* Different items have different locks, so only the commit can catch this. */
START_TEST(one_key_raced_for_two_items_buys_one_of_them)
{
    rig_shop *shop = open_shop(_i, 5);
    rig_put_stock(shop->instances[0], "gadget", 5);
    crowd buyers = {shop, 60, .bodies = RIG_LIST(ONE_WIDGET, "{\"sku\":\"gadget\"}"),
                    .headers = RIG_LIST("Idempotency-Key: once")};
    crowd_run(&buyers);
    ck_assert_int_eq(buyers.by_status[201], 30);
    ck_assert_int_eq(buyers.by_status[422], 30);
    ck_assert_int_eq(buyers.other_ids, 0);
    assert_books(shop, rig_reply_text(buyers.first, "items.0.sku"), 1, 4);
}
END_TEST

START_TEST(twenty_cancels_return_the_stock_once)
{
    rig_shop *shop = open_shop(_i, 5);
    const rig_reply *order = rig_call(shop->instances[0], "POST", "/orders", ONE_WIDGET);
    crowd buyers = {shop, 20,
                    rig_format(shop->rig, "/orders/%s/cancel", rig_reply_text(order, "id")),
                    RIG_LIST("")};
    crowd_run(&buyers);
    ck_assert_int_eq(buyers.by_status[200], 20);
    assert_books(shop, "widget", 0, 5);
}
END_TEST

START_TEST(crossing_carts_all_finish)
{
    rig_shop *shop = open_shop(_i, 200);
    rig_put_stock(shop->instances[0], "gadget", 200);
    crowd buyers = {shop, 135,
                    .bodies = RIG_LIST("{\"items\":[" ONE_WIDGET ",{\"sku\":\"gadget\"}]}",
                                       "{\"items\":[{\"sku\":\"gadget\"}," ONE_WIDGET "]}",
                                       "{\"items\":[" ONE_WIDGET "," ONE_WIDGET "]}")};
    crowd_run(&buyers);
    ck_assert_int_eq(buyers.by_status[201], 135);
    assert_books(shop, "widget", 180, 20);
    assert_books(shop, "gadget", 90, 110);
    ck_assert_double_eq(rig_shop_metric(shop, "stocklock_fence_refusals_total"), 0);
}
END_TEST

START_TEST(write_offs_beside_orders_stop_at_zero)
{
    rig_shop *shop = open_shop(_i, 60);
    crowd buyers = {shop, 60};
    crowd clerks = {shop, 60, "/stock/widget/adjust", RIG_LIST("{\"delta\":-1}")};
    crowd_start(&buyers);
    crowd_run(&clerks);
    crowd_finish(&buyers);
    ck_assert_int_eq(buyers.by_status[201] + clerks.by_status[200], 60);
    assert_books(shop, "widget", buyers.by_status[201], 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sale");
    TCase *tests = test_case(suite, "crowds");
    ADD_FOR_BOTH_STORES(tests, two_thousand_buyers_get_exactly_the_hundred_units);
    tcase_add_loop_test(tests, refused_orders_use_up_no_stock, 0, 4);
    tcase_add_loop_test(tests, one_key_sent_fifty_times_is_one_order, 0, 4);
    tcase_add_loop_test(tests, one_key_raced_for_two_items_buys_one_of_them, 0, 4);
    tcase_add_loop_test(tests, twenty_cancels_return_the_stock_once, 0, 4);
    tcase_add_loop_test(tests, crossing_carts_all_finish, 0, 4);
    tcase_add_loop_test(tests, write_offs_beside_orders_stop_at_zero, 0, 4);
    return suite;
}
