/* stocklock load, its driver and the wrk script against running instances. */
#include <stdlib.h>
#include <string.h>

#include "loadtest/rig/proxy.h"
#include "loadtest/sale/checker.h"
#include "loadtest/sale/driver.h"
#include "tests/support/suite.h"

static rig *r;

static void set_up(void)
{
    r = rig_open();
}

static rig_instance *one_instance(void)
{
    return rig_shop_start(r, NULL)->instances[0];
}

static void expect(rig_result ran, int status, const char *words)
{
    ck_assert_msg(ran.status == status && strstr(ran.output, words) != NULL, "exit %d: %s%s",
                  ran.status, ran.output, ran.errors);
}

static void buy_seven_of_fifty(rig_instance *instance)
{
    rig_put_stock(instance, "tea", 50);
    ck_assert_int_eq(
        rig_call(instance, "POST", "/orders", "{\"sku\":\"tea\",\"quantity\":7}")->status, 201);
}

START_TEST(load_sells_its_own_item_in_a_shop_with_orders)
{
    rig_shop *shop = rig_shop_start(r, &(rig_shop_options){.instances = 2});
    buy_seven_of_fifty(shop->instances[0]);
    const char *typed = rig_format(r, " localhost:%d/\r", shop->instances[1]->port);
    /* The second run's orders lie on either side of a page's end. */
    for (int run = 0; run < 2; run++)
        expect(rig_run(r,
                       RIG_LIST("stocklock", "load", "--stock", "600", "--orders", "700", "--keys",
                                shop->instances[0]->url, typed),
                       NULL),
               0, "sold exactly 600 of 600 units, and the books balance.\n");
    ck_assert_int_eq(
        rig_reply_number(rig_call(shop->instances[0], "GET", "/stock/tea", NULL), "available"), 43);
    ck_assert(rig_metric(shop->instances[1], "stocklock_orders_total") > 0);
}
END_TEST

START_TEST(load_buys_a_named_item_without_restocking_it)
{
    rig_instance *instance = one_instance();
    const char *const *load =
        RIG_LIST("stocklock", "load", "--sku", "tea", "--orders", "100", instance->url);
    expect(rig_run(r, load, NULL), 3, "no such item");
    buy_seven_of_fifty(instance);
    expect(rig_run(r, load, NULL), 0, "sold exactly 43 of 43 units, and the books balance.\n");
    ck_assert_int_eq(rig_reply_number(rig_call(instance, "GET", "/stock/tea", NULL), "supplied"),
                     50);
}
END_TEST

START_TEST(load_sends_the_token)
{
    const char *const *token = RIG_LIST("STOCKLOCK_TOKEN=a-long-enough-secret-for-tests\r\n");
    rig_shop *shop = rig_shop_start(r, &(rig_shop_options){.environment = token});
    const char *const *load =
        RIG_LIST("stocklock", "load", "--json", "--orders", "20", shop->instances[0]->url);
    expect(rig_run(r, load, NULL), 3, "STOCKLOCK_TOKEN");
    expect(rig_run(r, load, token), 0, "\"accepted\":20,");
}
END_TEST

START_TEST(load_cannot_tell_without_one_whole_shop)
{
    const char *nobody = rig_format(r, "http://127.0.0.1:%d", rig_port(r));
    expect(rig_run(r, RIG_LIST("stocklock", "load", nobody), NULL), 3, "does not answer");
    expect(
        rig_run(r, RIG_LIST("stocklock", "load", one_instance()->url, one_instance()->url), NULL),
        3, "does not share its store");
}
END_TEST

START_TEST(load_stops_on_time)
{
    expect(rig_run(r,
                   RIG_LIST("stocklock", "load", "--orders", "10000000", "--seconds", "1",
                            "--concurrency", "1", one_instance()->url),
                   NULL),
           0, "--seconds ended the sale");
}
END_TEST

START_TEST(an_instance_killed_in_mid_load_leaves_unknown_outcomes_and_no_fault)
{
    rig_shop *shop =
        rig_shop_start(r, &(rig_shop_options){.flags = RIG_LIST("--lease-ms", "1000")});
    rig_instance *slow = rig_shop_add(shop, RIG_LIST("--work-ms", "60000"));
    rig_process *load = rig_spawn(r,
                                  RIG_LIST("stocklock", "load", "--json", "--orders", "300",
                                           shop->instances[0]->url, slow->url),
                                  NULL);
    WAIT_UNTIL(rig_metric(slow, "stocklock_operations_waiting") > 1);
    rig_kill(slow->process);
    ck_assert_msg(rig_wait(load) == 0, "%s", rig_output(load));
    cJSON *json = rig_json_parse(rig_output(load));
    ck_assert_int_gt(rig_json_number(json, "unknown"), 0);
    ck_assert_int_eq(rig_json_number(json, "sold"), 100);
    cJSON_Delete(json);
}
END_TEST

/* One buyer who works through a list. A cancel is of the order just before it. */
static bool follow_list(void *context, int buyer, const history_entry *last, driver_step *step)
{
    (void)buyer;
    const history_entry **next = context;
    if ((*next)->quantity == 0)
        return false;
    step->ask = *(*next)++;
    if (step->ask.kind == ASK_CANCEL)
        uuid_copy(step->ask.id, last->id);
    return true;
}

START_TEST(the_driver_orders_retries_cancels_and_restocks)
{
    rig_instance *live = one_instance();
    rig_instance absent = {.url = rig_format(r, "http://127.0.0.1:%d", rig_port(r)),
                           .address = "127.0.0.1"};
    rig_proxy *proxy = rig_proxy_start(r, live->port);
    rig_instance mute = {.url = rig_format(r, "http://127.0.0.1:%d", rig_proxy_port(proxy)),
                         .address = "127.0.0.1"};
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_CUT, .direction = RIG_REPLY});

    history told = {.skus = RIG_LIST("a", "b/\"c\""), .sku_count = 2};
    rig_put_stock(live, told.skus[0], 1);
    rig_put_stock(live, told.skus[1], 2);
    shop_books books = {0};
    cause why;
    ck_assert_msg(books_read_opening(&books, live, &told, false, &why), "%s", why.text);
    const history_entry list[] = {
        {.item = 1, .quantity = 2, .key = 1, .instance = 1, .status = STATUS_NOT_SENT},
        {.item = 1, .quantity = 2, .key = 1, .instance = 2, .status = STATUS_NO_ANSWER},
        {.item = 1, .quantity = 2, .key = 1, .status = 201},
        {.item = 1, .quantity = 2, .kind = ASK_CANCEL, .status = 200},
        {.item = 1, .quantity = 3, .status = 409},
        {.item = 1, .quantity = 5, .kind = ASK_ADJUST, .status = 200},
        {.item = 1, .quantity = 3, .status = 201},
        {.item = 0, .quantity = 1, .status = 201},
        {0}};
    const history_entry *next = list;
    driver_run(&(driver_plan){.instances = (rig_instance *[]){live, &absent, &mute},
                              .instance_count = 3,
                              .buyers = 1,
                              .stop_at = CLOCK_NEVER,
                              .timeout_ms = 20000,
                              .workload = follow_list,
                              .workload_context = &next},
               &told);
    ck_assert_int_eq(told.count, 8);
    for (size_t i = 0; i < told.count; i++)
        ck_assert_int_eq(told.entries[i].status, list[i].status);

    ck_assert_msg(books_read_closing(&books, live, &told, &why), "%s", why.text);
    findings result = checker_judge(&told, &books);
    ck_assert(findings_are_clean(&result));
    ck_assert(books.order_count == 3 && result.stock == 8 && result.sold == 4 && result.left == 4);
    books_free(&books);
    history_free(&told);
}
END_TEST

START_TEST(the_wrk_script_orders_many_items_with_keys_and_a_token)
{
    const char *const *token = RIG_LIST("STOCKLOCK_TOKEN=a-long-enough-secret-for-tests");
    rig_instance *instance =
        rig_shop_start(r, &(rig_shop_options){.environment = token})->instances[0];
    rig_put_stock(instance, "t\"ea-1", 4);
    rig_put_stock(instance, "t\"ea-2", 6);
    expect(rig_run(r,
                   RIG_LIST("wrk", "-t", "2", "-c", "8", "-d", "2", "-s", "loadtest/orders.lua",
                            instance->url, "--", "sku=t\"ea", "items=2", "quantity=2", "keys=1",
                            "count=1"),
                   token),
           0, "\"accepted\":5,");
    ck_assert(rig_metric(instance, "stocklock_orders_total{outcome=\"placed\"}") == 5);
    ck_assert(rig_metric(instance, "stocklock_orders_total{outcome=\"replayed\"}") == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stocklock load");
    TCase *cases = test_case(suite, "load");
    tcase_add_checked_fixture(cases, set_up, NULL);
    tcase_add_test(cases, load_sells_its_own_item_in_a_shop_with_orders);
    tcase_add_test(cases, load_buys_a_named_item_without_restocking_it);
    tcase_add_test(cases, load_sends_the_token);
    tcase_add_test(cases, load_cannot_tell_without_one_whole_shop);
    tcase_add_test(cases, load_stops_on_time);
    tcase_add_test(cases, an_instance_killed_in_mid_load_leaves_unknown_outcomes_and_no_fault);
    tcase_add_test(cases, the_driver_orders_retries_cancels_and_restocks);
    tcase_add_test(cases, the_wrk_script_orders_many_items_with_keys_and_a_token);
    return suite;
}
