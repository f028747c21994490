/* A shop whose lock server is taken, down, or short of memory. */
#include <lockcore.h>

#include "tests/shop/buyers.h"

START_TEST(a_contended_item_holds_up_no_other)
{
    rig_shop *shop = open_widget_shop(
        rig_open(), (rig_shop_options){.instances = 2, .flags = RIG_LIST("--wait-ms", "60000")}, 5);
    rig_put_stock(shop->instances[0], "gadget", 5);
    lockcore_client *client;
    lockcore_lock *lock;
    ck_assert_int_eq(lockcore_open(shop->redis_url, NULL, &client), LOCKCORE_OK);
    ck_assert_int_eq(lockcore_acquire(client, "stocklock:default:widget", 20000, &lock), 0);

    rig_pending *cart = rig_call_start(shop->instances[0], "POST", "/orders",
                                       "{\"items\":[" ONE_WIDGET ",{\"sku\":\"gadget\"}]}");
    WAIT_UNTIL(rig_shop_metric(shop, "stocklock_operations_waiting") == 1);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(
            rig_call(shop->instances[i], "POST", "/orders", "{\"sku\":\"gadget\"}")->status, 201);
    ck_assert_ptr_null(rig_http_wait_ms(cart, 0));

    lockcore_close(client);
    ck_assert_int_eq(rig_http_finish(cart)->status, 201);
    assert_books(shop, "gadget", 3, 2);
}
END_TEST

START_TEST(with_redis_down_orders_get_503_and_none_runs_unlocked)
{
    const char *mode = (const char *[]){"on", "v6", "v4"}[_i];
    rig_shop *shop = open_widget_shop(rig_open(), (rig_shop_options){.lock = mode}, 5);
    rig_instance *hasty = rig_shop_add(shop, RIG_LIST("--wait-ms", "200"));
    rig_redis_kill(shop->redis);

    const rig_reply *refusal = rig_call(hasty, "POST", "/orders", ONE_WIDGET);
    ck_assert_int_eq(refusal->status, 503);
    ck_assert_ptr_nonnull(rig_reply_header(refusal, "Retry-After"));
    ck_assert_int_eq(rig_call(hasty, "PUT", "/stock/widget", "{\"quantity\":9}")->status, 503);

    rig_redis_restart(shop->redis);
    ck_assert_int_eq(rig_call(shop->instances[0], "POST", "/orders", ONE_WIDGET)->status, 201);
    rig_terminate(hasty->process);
    shop->count--;
    assert_books(shop, "widget", 1, 4);
}
END_TEST

START_TEST(an_evicted_lock_is_reported_and_nothing_is_oversold)
{
    rig *r = rig_open();
    rig_redis *redis = rig_redis_start(
        r, &(rig_redis_options){.arguments = RIG_LIST("--maxmemory-policy", "volatile-lru")});
    rig_shop *shop = open_widget_shop(
        r,
        (rig_shop_options){.instances = 3,
                           .redis_url = rig_redis_url(redis),
                           .flags = RIG_LIST("--lease-ms", "150", "--work-ms", "100", "--batch",
                                             "5", "--wait-ms", "60000")},
        PLENTY);
    crowd buyers = {shop, PLENTY};
    crowd_start(&buyers);
    int64_t give_up_at = clock_after_ms(20000);
    while (rig_shop_metric(shop, "stocklock_lock_losses_total") == 0 ||
           rig_shop_metric(shop, "stocklock_fence_refusals_total") == 0) {
        ck_assert_int_lt(clock_now(), give_up_at);
        rig_redis_do(redis, "CONFIG SET maxmemory 1");
        rig_redis_do(redis, "CONFIG SET maxmemory 0");
        clock_sleep_ms(30);
    }
    buyers.stop = true;
    crowd_finish(&buyers);
    ck_assert_int_gt(rig_redis_info(redis, "evicted_keys"), 0);
    assert_books(shop, "widget", buyers.by_status[201], PLENTY - buyers.by_status[201]);
}
END_TEST

START_TEST(a_lock_server_that_refuses_is_quoted_in_the_reply_and_the_log)
{
    rig_shop *shop = open_widget_shop(rig_open(), (rig_shop_options){0}, 5);
    rig_instance *hasty = rig_shop_add(shop, RIG_LIST("--wait-ms", "200"));
    const char *word = _i == 0 ? "NOPERM" : "NOREPLICAS";
    rig_redis_do(shop->redis,
                 _i == 0 ? "ACL SETUSER default resetkeys" : "CONFIG SET min-replicas-to-write 1");
    WAIT_UNTIL(strstr(rig_call(hasty, "POST", "/orders", ONE_WIDGET)->body, word) != NULL);
    ck_assert(rig_await_text(hasty->process, word));
    rig_terminate(hasty->process);
    shop->count--;
    assert_books(shop, "widget", 0, 5);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lock server");
    TCase *tests = test_case(suite, "trouble");
    tcase_add_test(tests, a_contended_item_holds_up_no_other);
    tcase_add_loop_test(tests, with_redis_down_orders_get_503_and_none_runs_unlocked, 0, 3);
    tcase_add_test(tests, an_evicted_lock_is_reported_and_nothing_is_oversold);
    tcase_add_loop_test(tests, a_lock_server_that_refuses_is_quoted_in_the_reply_and_the_log, 0, 2);
    return suite;
}
