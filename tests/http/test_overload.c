/* Refusals are quick, memory is bounded, and the instance recovers by itself. */
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/http/raw.h"

static void close_all(const int *sockets, int count)
{
    for (int i = 0; i < count; i++)
        close(sockets[i]);
}

static void set_limit(rig_instance *instance, int resource, rlim_t most)
{
    struct rlimit limit;
    ck_assert_int_eq(prlimit(rig_pid(instance->process), resource, NULL, &limit), 0);
    limit.rlim_cur = most < limit.rlim_max ? most : limit.rlim_max;
    ck_assert_int_eq(prlimit(rig_pid(instance->process), resource, &limit, NULL), 0);
}

/* A loop that spins would take most of the time, and a busy machine can only make that less. */
static void assert_at_rest(rig_instance *instance)
{
    int64_t before = raw_usage(instance).cpu_ms;
    clock_sleep_ms(400);
    ck_assert_int_le(raw_usage(instance).cpu_ms - before, 100);
}

static int order(rig_instance *instance)
{
    return raw_call(instance, RAW_ORDER).status;
}

START_TEST(ten_times_the_connections_each_get_an_answer)
{
    rig_instance *instance = raw_shop(RIG_LIST("--max-connections", "50"), NULL)->instances[0];
    WAIT_UNTIL(rig_metric(instance, "stocklock_connections") == 1);
    int64_t descriptors = raw_usage(instance).descriptors;
    int sockets[500], placed = 0;
    for (int i = 0; i < 500; i++)
        sockets[i] = raw_start(instance, RAW_ORDER);
    for (int i = 0; i < 500; i++) {
        raw_reply reply = raw_read(sockets[i]);
        if (reply.status == 201) {
            placed++;
            continue;
        }
        ck_assert_int_eq(reply.status, 503);
        ASSERT_HOLDS(reply.text, "Retry-After: 1\r\n");
        ASSERT_HOLDS(reply.text, "--max-connections");
    }
    /* The connection that read the metric may still have counted. */
    ck_assert(placed == 49 || placed == 50);
    ck_assert_int_le(raw_usage(instance).descriptors, descriptors + 50 + 64 + 8);

    close_all(sockets, 500);
    WAIT_UNTIL(raw_available(instance) == 100 - placed);
    ck_assert(rig_metric(instance, "stocklock_connections_refused_total") >= 450);
    ck_assert_uint_lt(strlen(rig_errors(instance->process)), 450 * 50);
    ck_assert_int_eq(rig_terminate(instance->process), 0);
}
END_TEST

START_TEST(a_thousand_connections_take_little_memory_and_no_cpu)
{
    rig_instance *instance = raw_shop(RIG_LIST("--wait-ms", "60000"), NULL)->instances[0];
    rig_put_stock(instance, "widget", 1000);
    int sockets[1000];
    for (int i = 0; i < 1000; i++)
        sockets[i] = raw_start(instance, RAW_ORDER);
    for (int i = 0; i < 1000; i++)
        ck_assert_int_eq(raw_read(sockets[i]).status, 201);
    ASSERT_MEMORY_BELOW(raw_usage(instance).resident_bytes, 32);
    assert_at_rest(instance);
}
END_TEST

START_TEST(slow_and_idle_clients_are_cut_off)
{
    rig_instance *instance = raw_shop(RIG_LIST("--idle-ms", "1000"), NULL)->instances[0];
    int silent = raw_connect(instance);
    int never_reads = raw_start(
        instance,
        raw_repeat(instance->rig, "GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n", 1000));
    int kept_alive = raw_start(instance, RAW_HEALTH);
    struct pollfd dripping[] = {
        {raw_start(instance, "POST /or"), POLLIN},
        {raw_start(instance, RAW_POST "X-Slow: "), POLLIN},
        {raw_start(instance, RAW_POST "Content-Length: 60000\r\n\r\n"), POLLIN}};
    int64_t too_late = clock_after_ms(20000);
    while (poll(dripping, 3, 0) < 3) {
        ck_assert_msg(clock_now() < too_late, "a client that drips bytes stays for ever");
        for (int i = 0; i < 3; i++)
            raw_send(dripping[i].fd, "d");
        clock_sleep_ms(20);
    }
    ck_assert(raw_ends(dripping[0].fd));
    ck_assert_int_eq(raw_read(dripping[1].fd).status, 408);
    ck_assert_int_eq(raw_read(dripping[2].fd).status, 408);
    ck_assert(raw_ends(silent));
    ck_assert_int_eq(raw_read(kept_alive).status, 200);
    ck_assert(raw_ends(kept_alive));
    WAIT_UNTIL(rig_metric(instance, "stocklock_connections") == 1);
    close(never_reads);
    ck_assert_int_eq(rig_terminate(instance->process), 0);
}
END_TEST

START_TEST(waiting_for_the_lock_is_not_idling)
{
    rig_shop *shop = raw_shop(RIG_LIST("--idle-ms", "1000", "--wait-ms", "60000"), NULL);
    lockcore_client *holder = raw_hold_widget(shop);
    int waiting = raw_start(shop->instances[0], RAW_ORDER);
    WAIT_UNTIL(rig_metric(shop->instances[0], "stocklock_operations_waiting") == 1);
    ck_assert(raw_ends(raw_connect(shop->instances[0])));
    lockcore_close(holder);
    ck_assert_int_eq(raw_read(waiting).status, 201);
}
END_TEST

START_TEST(clients_that_hang_up_mid_request_leave_no_connection)
{
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    rig_freeze(instance->process);
    for (int i = 0; i < 100; i++)
        close(raw_start(instance, i % 2 ? RAW_POST : RAW_POST "Content-Length: 16\r\n\r\n{"));
    rig_thaw(instance->process);
    WAIT_UNTIL(rig_metric(instance, "stocklock_connections") == 1);
    ck_assert_int_eq(rig_terminate(instance->process), 0);
}
END_TEST

START_TEST(clients_that_hang_up_while_waiting_buy_nothing)
{
    rig_shop *shop = raw_shop(RIG_LIST("--wait-ms", "60000", "--max-waiting", "21"), NULL);
    rig_instance *instance = shop->instances[0];
    lockcore_client *holder = raw_hold_widget(shop);
    int patient = raw_start(instance, RAW_ORDER), leaving[20];
    for (int i = 0; i < 20; i++)
        leaving[i] = raw_start(instance, RAW_ORDER);
    WAIT_UNTIL(rig_metric(instance, "stocklock_operations_waiting") == 21);
    ASSERT_HOLDS(raw_call(instance, RAW_ORDER).text, "/problems/overloaded");

    close_all(leaving, 20);
    WAIT_UNTIL(rig_metric(instance, "stocklock_requests_abandoned_total") == 20);
    ck_assert_msg(rig_await_text(instance->process, "503: the client hung up"),
                  "%g wait, %g placed; log: %s",
                  rig_metric(instance, "stocklock_operations_waiting"),
                  rig_metric(instance, "stocklock_orders_total{outcome=\"placed\"}"),
                  rig_errors(instance->process));
    lockcore_close(holder);
    ck_assert_int_eq(raw_read(patient).status, 201);
    WAIT_UNTIL(rig_metric(instance, "stocklock_connections") == 2);
    ck_assert_int_eq(raw_available(instance), 99);
    ck_assert_int_eq(rig_terminate(instance->process), 0);
}
END_TEST

START_TEST(a_full_disk_gives_503_and_then_recovers)
{
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    set_limit(instance, RLIMIT_FSIZE, 0);
    for (int i = 0; i < 3; i++) {
        raw_reply refused = raw_call(instance, RAW_ORDER);
        ck_assert_int_eq(refused.status, 503);
        ASSERT_HOLDS(refused.text, "/problems/store-unavailable");
    }
    ck_assert_int_eq(raw_available(instance), 100);
    set_limit(instance, RLIMIT_FSIZE, RLIM_INFINITY);
    ck_assert_int_eq(order(instance), 201);
    ck_assert_int_eq(raw_available(instance), 99);
}
END_TEST

START_TEST(with_no_descriptor_left_it_answers_503_and_goes_on_selling)
{
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    set_limit(instance, RLIMIT_NOFILE, raw_usage(instance).descriptors + 10);
    int sockets[40], refused = 0;
    for (int i = 0; i < 40; i++) {
        sockets[i] = raw_start(instance, RAW_HEALTH);
        raw_reply reply = raw_read(sockets[i]);
        refused += reply.status == 503;
        if (reply.status != 200)
            ASSERT_HOLDS(reply.text, "no file descriptor left");
    }
    ck_assert_int_ge(refused, 20);
    raw_send(sockets[0], RAW_ORDER);
    ck_assert_int_eq(raw_read(sockets[0]).status, 201);
    close_all(sockets, 40);
    WAIT_UNTIL(order(instance) == 201);
}
END_TEST

START_TEST(unable_even_to_refuse_it_neither_spins_nor_wedges)
{
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    set_limit(instance, RLIMIT_NOFILE, 3);
    int socket = raw_start(instance, RAW_HEALTH);
    ck_assert(rig_await_text(instance->process, "cannot accept connections"));
    assert_at_rest(instance);
    set_limit(instance, RLIMIT_NOFILE, RLIM_INFINITY);
    ck_assert_int_ne(raw_read(socket).status, 0);
    WAIT_UNTIL(order(instance) == 201);
}
END_TEST

START_TEST(descriptors_are_raised_and_some_kept_back)
{
    rig_shop *shop = rig_shop_start(rig_open(), &(rig_shop_options){.instances = -1});
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 1024}), 0);
    ASSERT_HOLDS(rig_errors(rig_shop_add(shop, NULL)->process), "--max-connections is cut to 768");
}
END_TEST

START_TEST(long_pages_that_nobody_reads_do_not_pile_up)
{
    rig_instance *instance = raw_shop(RIG_LIST("--wait-ms", "60000"), NULL)->instances[0];
    rig *r = instance->rig;
    const char *lines = "";
    for (int i = 0; i < 100; i++) {
        rig_put_stock(instance, rig_format(r, "%s%d", raw_repeat(r, "\\", 126), i), 1000);
        lines = rig_format(r, "%s,{\"sku\":\"%s%d\"}", lines, raw_repeat(r, "\\\\", 126), i);
    }
    const char *cart = rig_format(r, "{\"items\":[%s]}", lines + 1);
    rig_pending *carts[300];
    for (int i = 0; i < 300; i++)
        carts[i] = rig_call_start(instance, "POST", "/orders", cart);
    for (int i = 0; i < 300; i++)
        ck_assert_int_eq(rig_http_finish(carts[i])->status, 201);

    /* Each page has 8 MB, which is more than the kernel takes off the instance's hands. */
    const char *page = "GET /orders?limit=300 HTTP/1.1\r\nHost: localhost\r\n\r\n";
    int sockets[12], count = 0;
    char start[sizeof "HTTP/1.1 200"] = "";
    while (count < 12 && strcmp(start, "HTTP/1.1 503") != 0) {
        sockets[count] = raw_start(instance, page);
        recv(sockets[count++], start, sizeof start - 1, MSG_WAITALL);
    }
    ck_assert_str_eq(start, "HTTP/1.1 503");
    ck_assert_int_gt(count, 3);
    ck_assert_int_eq(rig_call(instance, "GET", "/stock", NULL)->status, 200);
    close_all(sockets, count);
    WAIT_UNTIL(rig_call(instance, "GET", "/orders?limit=10", NULL)->status == 200);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http overload");
    TCase *all = test_case(suite, "overload");
    tcase_add_test(all, ten_times_the_connections_each_get_an_answer);
    tcase_add_test(all, a_thousand_connections_take_little_memory_and_no_cpu);
    tcase_add_test(all, slow_and_idle_clients_are_cut_off);
    tcase_add_test(all, waiting_for_the_lock_is_not_idling);
    tcase_add_test(all, clients_that_hang_up_mid_request_leave_no_connection);
    tcase_add_test(all, clients_that_hang_up_while_waiting_buy_nothing);
    tcase_add_test(all, a_full_disk_gives_503_and_then_recovers);
    tcase_add_test(all, with_no_descriptor_left_it_answers_503_and_goes_on_selling);
    tcase_add_test(all, unable_even_to_refuse_it_neither_spins_nor_wedges);
    tcase_add_test(all, descriptors_are_raised_and_some_kept_back);
    tcase_add_test(all, long_pages_that_nobody_reads_do_not_pile_up);
    return suite;
}
