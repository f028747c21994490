/* What a client sees of a Redis store: over TLS, and when the way to it fails. */
#include "loadtest/rig/proxy.h"
#include "service/orders/queries.h"
#include "tests/http/raw.h"

static rig_proxy *proxy;
static rig_instance *direct, *behind_proxy;

static void open_shop(void)
{
    rig_shop *shop = rig_shop_start(rig_open(), &(rig_shop_options){.redis_store = true});
    direct = shop->instances[0];
    rig_put_stock(direct, "widget", 100);
    proxy = rig_proxy_start(shop->rig, rig_redis_port(shop->store_redis));
    behind_proxy =
        rig_shop_add(shop, RIG_LIST("--store", rig_proxy_url(proxy), "--wait-ms", "300"));
}

static const rig_reply *order_with_key(rig_instance *instance)
{
    return rig_http(instance->rig, (rig_request){"POST", instance->url, "/orders", RAW_WIDGET,
                                                 RIG_LIST("Idempotency-Key: basket")});
}

/* The commit's reply is lost, or the commit itself; and so is every answer to "what came of it?" */
START_TEST(a_504_names_the_order_to_look_up)
{
    bool arrives = _i == 0;
    open_shop();
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_CUT,
                                     .direction = arrives ? RIG_REPLY : RIG_REQUEST,
                                     .holding = "fenced"});
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_DROP, .holding = "Finds out what", .every = true});
    const rig_reply *unknown;
    WAIT_UNTIL((unknown = order_with_key(behind_proxy))->status != 503);
    ck_assert_int_eq(unknown->status, 504);
    ck_assert_str_eq(rig_reply_text(unknown, "type"), "/problems/outcome-unknown");
    ck_assert(rig_await_text(behind_proxy->process, "answered 504"));
    ck_assert_double_eq(rig_metric(behind_proxy, "stocklock_orders_total{outcome=\"unknown\"}"), 1);

    const char *id = rig_reply_text(unknown, "id");
    const char *path = rig_format(direct->rig, "/orders/%s", id);
    WAIT_UNTIL(rig_call(direct, "GET", path, NULL)->status == (arrives ? 200 : 404));

    rig_proxy_restore(proxy);
    const rig_reply *retry;
    WAIT_UNTIL((retry = order_with_key(behind_proxy))->status == 201);
    if (arrives)
        ck_assert_str_eq(rig_reply_text(retry, "id"), id);
    ck_assert_int_eq(raw_available(direct), 99);
}
END_TEST

/* Reads go to the store a group at a time. If each group got a wait of its own, the last of a long
 * queue would be many times --wait-ms late. */
START_TEST(a_read_that_is_long_overdue_does_not_wait_for_a_silent_store)
{
    rig *r = rig_open();
    rig_redis *redis = rig_redis_start(r, &(rig_redis_options){.durable = true});
    proxy = rig_proxy_start(r, rig_redis_port(redis));
    desk shop = {.settings = &(config){.wait_ms = 5000}};
    cause why;
    ck_assert_int_eq(
        store_open(&(store_options){.location = rig_proxy_url(proxy)}, &shop.store, &why),
        STORE_OK);
    rig_proxy_silence(proxy);
    operation read = {
        .kind = OPERATION_GET_STOCK, .item.sku = "widget", .deadline = clock_now() - 2 * NS_PER_S};
    int64_t too_late = clock_after_ms(20000);
    for (int group = 0; group < 100; group++) {
        query_lookups(&shop, &(operation *){&read}, 1);
        ck_assert_int_eq(read.outcome, OUTCOME_STORE_TROUBLE);
        ck_assert_int_lt(clock_now(), too_late);
    }
    store_close(shop.store);
}
END_TEST

START_TEST(the_store_and_the_locks_work_over_tls)
{
    rig *r = rig_open();
    rig_redis *redis = rig_redis_start(r, &(rig_redis_options){.durable = true, .tls = true});
    const char *url = rig_redis_url(redis);
    rig_instance *instance =
        rig_shop_start(
            r, &(rig_shop_options){.redis_url = url,
                                   .store = url,
                                   .flags = RIG_LIST("--ca-file", rig_redis_ca_file(redis))})
            ->instances[0];
    rig_put_stock(instance, "widget", 100);
    ck_assert_int_eq(order_with_key(instance)->status, 201);
    rig_redis_restart(redis);
    WAIT_UNTIL(order_with_key(instance)->status == 201);
    ck_assert_int_eq(raw_available(instance), 99);

    rig_result untrusted = rig_run(
        r, RIG_LIST("stocklockd", "--listen", "0", "--lock", "atomic", "--store", url), NULL);
    ck_assert_int_eq(untrusted.status, 1);
    ASSERT_HOLDS(untrusted.errors, "--store: ");
    ASSERT_HOLDS(untrusted.errors, "certificate");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http redis store");
    TCase *all = test_case(suite, "redis store");
    tcase_add_loop_test(all, a_504_names_the_order_to_look_up, 0, 2);
    tcase_add_test(all, a_read_that_is_long_overdue_does_not_wait_for_a_silent_store);
    tcase_add_test(all, the_store_and_the_locks_work_over_tls);
    return suite;
}
