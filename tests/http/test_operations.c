/* Stopping, probes and logs. */
#include <signal.h>

#include "service/log.h"
#include "tests/http/raw.h"

START_TEST(a_stop_answers_what_is_in_flight_and_frees_the_lock)
{
    rig_shop *shop = raw_shop(RIG_LIST("--wait-ms", "60000", "--lease-ms", "600000"), NULL);
    rig_instance *instance = shop->instances[0];
    lockcore_client *holder = raw_hold_widget(shop);
    int idle = raw_connect(instance), waiting[10];
    for (int i = 0; i < 10; i++)
        waiting[i] = raw_start(instance, RAW_ORDER);
    WAIT_UNTIL(rig_metric(instance, "stocklock_operations_waiting") == 10);

    rig_signal(instance->process, _i == 0 ? SIGTERM : SIGINT);
    ck_assert(raw_ends(idle));
    ck_assert_int_eq(rig_call(instance, "GET", "/healthz", NULL)->status, 0);
    rig_signal(instance->process, SIGTERM);
    lockcore_close(holder);
    for (int i = 0; i < 10; i++) {
        raw_reply reply = raw_read(waiting[i]);
        ck_assert_int_eq(reply.status, 201);
        ASSERT_HOLDS(reply.text, "Connection: close");
    }
    ck_assert_int_eq(rig_wait(instance->process), 0);
    lockcore_close(raw_hold_widget(shop));
    rig_instance_restart(instance);
    ck_assert_int_eq(raw_available(instance), 90);
}
END_TEST

START_TEST(a_stop_serves_the_backlog_and_outwaits_no_slow_client)
{
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    rig_freeze(instance->process);
    int stuck = raw_start(instance, RAW_POST), unaccepted[100];
    for (int i = 0; i < 100; i++)
        unaccepted[i] = raw_start(instance, RAW_ORDER);
    rig_signal(instance->process, SIGTERM);
    rig_thaw(instance->process);
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(raw_read(unaccepted[i]).status, 201);
    ck_assert_int_eq(raw_read(stuck).status, 408);
    ck_assert_int_eq(rig_wait(instance->process), 0);
}
END_TEST

START_TEST(without_redis_it_is_alive_but_not_ready)
{
    rig_shop *shop = raw_shop(NULL, NULL);
    rig_instance *instance = rig_shop_add(shop, RIG_LIST("--wait-ms", "200"));
    WAIT_UNTIL(rig_call(instance, "GET", "/readyz", NULL)->status == 200);
    rig_redis_kill(shop->redis);
    ck_assert_int_eq(rig_call(instance, "GET", "/readyz", NULL)->status, 503);
    ck_assert_int_eq(rig_call(instance, "GET", "/healthz", NULL)->status, 200);
    raw_reply refused = raw_call(instance, RAW_ORDER);
    ASSERT_HOLDS(refused.text, "/problems/lock-unavailable");
    ASSERT_HOLDS(refused.text, "Retry-After: 1\r\n");
    ck_assert(rig_await_text(instance->process, "warning POST /orders answered 503: "));
    rig_redis_restart(shop->redis);
    WAIT_UNTIL(rig_call(instance, "GET", "/readyz", NULL)->status == 200);
    ck_assert_int_eq(raw_available(shop->instances[0]), 100);
}
END_TEST

static int log_awkwardly(void *unused)
{
    (void)unused;
    log_info("sku %s", "a\r\nforged\x1b[2J");
    for (int i = 0; i < 1000; i++)
        log_warning("again");
    log_warning("news");
    for (int i = 0; i < 1000; i++)
        log_warning("flood %d", i);
    clock_sleep_ms(1001);
    log_warning("later");
    return 0;
}

START_TEST(the_log_can_be_neither_forged_nor_flooded)
{
    rig_process *child = rig_fork(rig_open(), log_awkwardly, NULL);
    ck_assert_int_eq(rig_wait(child), 0);
    ASSERT_HOLDS(rig_errors(child), "Z info sku a\\x0d\\x0aforged\\x1b[2J\n");
    ASSERT_HOLDS(rig_errors(child), " earlier warnings left out)\n");
    ASSERT_HOLDS(rig_errors(child), "warning news (999 earlier warnings left out)\n");
    ck_assert_uint_lt(strlen(rig_errors(child)), 2000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http operations");
    TCase *all = test_case(suite, "operations");
    tcase_add_loop_test(all, a_stop_answers_what_is_in_flight_and_frees_the_lock, 0, 2);
    tcase_add_test(all, a_stop_serves_the_backlog_and_outwaits_no_slow_client);
    tcase_add_test(all, without_redis_it_is_alive_but_not_ready);
    tcase_add_test(all, the_log_can_be_neither_forged_nor_flooded);
    return suite;
}
