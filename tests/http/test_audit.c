/* /audit of a large shop. */
#include <stdio.h>
#include <unistd.h>

#include "service/http/limits.h"
#include "service/store/store.h"
#include "tests/http/raw.h"

/* Straight into the store. The last item has one unit more than was supplied. */
static rig_shop *shop_with_items(int count, const char *const *environment)
{
    rig *r = rig_open();
    const char *file = rig_path(r, "stock.db");
    stock_row *rows = rig_allocate(r, count * sizeof *rows);
    stock_change *changes = rig_allocate(r, count * sizeof *changes);
    for (int i = 0; i < count; i++) {
        snprintf(rows[i].sku, sizeof rows[i].sku, "item-%06d", i);
        changes[i] =
            (stock_change){&rows[i], .available = 5 + (i == count - 1), .supplied_delta = 5};
    }
    store *stock;
    cause why;
    ck_assert(store_open(&(store_options){.location = file}, &stock, &why) == STORE_OK);
    const store_commit commit = {STORE_BLIND, changes, count};
    ck_assert(store_write(stock, &commit, clock_after_ms(60000), &why) == STORE_OK);
    store_close(stock);
    return rig_shop_start(r, &(rig_shop_options){.store = file, .environment = environment});
}

START_TEST(an_audit_of_100000_items_takes_little_memory)
{
    rig_instance *instance = shop_with_items(100000, NULL)->instances[0];
    int64_t before = raw_usage(instance).resident_bytes;
    int unread = raw_start(instance, "GET /audit HTTP/1.0\r\n\r\n");
    ck_assert(!raw_ends(unread));
    ASSERT_MEMORY_BELOW(raw_usage(instance).resident_bytes - before + 1, 6);

    const rig_reply *audit = rig_call(instance, "GET", "/audit", NULL);
    ck_assert_int_eq(rig_reply_number(audit, "ok"), false);
    ck_assert_int_eq(rig_reply_number(audit, "items.0.drift"), 0);
    ck_assert_int_eq(rig_reply_number(audit, "items.99999.drift"), 1);
    ck_assert_int_eq(
        rig_reply_number(rig_call(instance, "GET", "/audit?sku=item-099999", NULL), "ok"), false);
    close(unread);
    ck_assert_int_eq(rig_terminate(instance->process), 0);
}
END_TEST

START_TEST(a_long_audit_without_a_temporary_folder_says_so)
{
    rig_shop *shop = shop_with_items(3000, RIG_LIST("TMPDIR=/dev/null"));
    const rig_reply *audit = rig_call(shop->instances[0], "GET", "/audit", NULL);
    ck_assert_int_eq(audit->status, 503);
    ASSERT_HOLDS(rig_reply_text(audit, "detail"), "TMPDIR");
}
END_TEST

START_TEST(only_so_many_whole_audits_run_at_once)
{
    rig_shop *shop =
        rig_shop_start(rig_open(), &(rig_shop_options){.redis_store = true,
                                                       .flags = RIG_LIST("--wait-ms", "60000")});
    rig_instance *instance = shop->instances[0];
    const char *request = "GET /audit HTTP/1.0\r\n\r\n";
    rig_freeze(rig_redis_process(shop->store_redis));
    int sockets[AUDITS_MAX];
    for (int i = 0; i < AUDITS_MAX; i++)
        sockets[i] = raw_start(instance, request);
    WAIT_UNTIL(rig_metric(instance, "stocklock_operations_waiting") == AUDITS_MAX);
    ASSERT_HOLDS(raw_call(instance, request).text, "audits of the whole shop are under way");
    rig_thaw(rig_redis_process(shop->store_redis));
    for (int i = 0; i < AUDITS_MAX; i++)
        ck_assert_int_ne(raw_read(sockets[i]).status, 0);
    ASSERT_HOLDS(raw_call(instance, request).text, "{\"ok\":true, \"items\":[]}");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http audit");
    TCase *all = test_case(suite, "audit");
    tcase_add_test(all, an_audit_of_100000_items_takes_little_memory);
    tcase_add_test(all, a_long_audit_without_a_temporary_folder_says_so);
    tcase_add_test(all, only_so_many_whole_audits_run_at_once);
    return suite;
}
