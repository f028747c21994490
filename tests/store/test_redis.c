/* The Redis store's own traps, on one server. */
#include "loadtest/rig/proxy.h"
#include "tests/store/books.h"

#define KEY(name) "stocklock-store:{shop:default}:" name

static books b;
static cause why;
static rig_proxy *proxy;
static sale one;

static const char *const unsafe[][3] = {
    {"maxmemory-policy", "allkeys-lru", "noeviction"},
    {"maxmemory-policy", "volatile-lru", "noeviction"},
    {"appendonly", "no", "yes"},
    {"appendfsync", "everysec", "always"},
    {"no-appendfsync-on-rewrite", "yes", "no"},
};

START_TEST(an_unsafe_setting_is_refused_by_name)
{
    b = books_prepare(ON_REDIS);
    rig_redis_do(b.redis, "CONFIG SET %s %s", unsafe[_i][0], unsafe[_i][1]);
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, rig_format(b.rig, "set \"%s %s\"", unsafe[_i][0], unsafe[_i][2]));
    ASSERT_CAUSE(why, "--risk-losing-orders");
    ck_assert_int_eq(rig_redis_number(b.redis, "DBSIZE"), 0);
    b.options.risk_losing_orders = true;
    b.store = books_open(&b.options);
    ck_assert_int_eq(books_sell(b.store, "widget", 1, NULL), STORE_OK);
    books_end(&b);
}
END_TEST

static void use_acl_user(const char *rule)
{
    rig_redis_do(b.redis, "ACL SETUSER shop on >secret ~stocklock-store:* +@all %s", rule);
    b.options.location =
        rig_format(b.rig, "redis://shop:secret@127.0.0.1:%d", rig_redis_port(b.redis));
}

START_TEST(settings_that_cannot_be_read_are_refused)
{
    b = books_prepare(ON_REDIS);
    use_acl_user("-config");
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, "CONFIG GET");
    ASSERT_CAUSE(why, "--risk-losing-orders");
    ck_assert_ptr_null(strstr(why.text, "secret"));
    b.options.risk_losing_orders = true;
    b.store = books_open(&b.options);
    books_end(&b);
}
END_TEST

START_TEST(a_setting_changed_later_stops_the_sale_until_it_is_mended)
{
    b = books_start(ON_REDIS);
    rig_redis_do(b.redis, "CONFIG SET appendfsync no");
    ck_assert_int_eq(store_ping(b.store, IN_TIME, &why), STORE_UNAVAILABLE);
    WAIT_UNTIL(books_sell_many(b.store, "widget", 1, &why) == STORE_UNAVAILABLE);
    ASSERT_CAUSE(why, "appendfsync always");
    rig_redis_do(b.redis, "CONFIG SET appendfsync always");
    ck_assert_int_eq(books_sell_many(b.store, "widget", 1, &why), STORE_OK);
    books_end(&b);
}
END_TEST

START_TEST(a_restart_is_survived_and_an_empty_one_is_not_hidden)
{
    b = books_start(ON_REDIS);
    books_put(b.store, "widget", 10);
    rig_redis_restart(b.redis);
    ck_assert_int_eq(books_sell(b.store, "widget", 1, NULL), STORE_OK);

    sale_prepare(&one, b.store, "new", 1, NULL);
    rig_redis_wipe(b.redis);
    for (int recreated = 0; recreated < 2; recreated++) {
        ck_assert_int_eq(store_ping(b.store, IN_TIME, &why), STORE_UNAVAILABLE);
        ASSERT_CAUSE(why, "no longer has the store");
        ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_UNAVAILABLE);
        store_close(books_open(&b.options));
    }
    ck_assert_int_eq(rig_redis_number(b.redis, "EXISTS %s", KEY("stock")), 0);
    books_end(&b);
}
END_TEST

START_TEST(a_newer_format_and_foreign_keys_are_refused)
{
    b = books_start(ON_REDIS);
    books_put(b.store, "widget", 10);
    rig_redis_do(b.redis, "HSET %s format 99", KEY("meta"));
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, "format 99, which is newer than this version's 1");
    ck_assert_int_eq(store_ping(b.store, IN_TIME, &why), STORE_UNAVAILABLE);
    rig_redis_do(b.redis, "DEL %s", KEY("meta"));
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, "not a Stocklock store");
    books_end(&b);
}
END_TEST

static const char *const obstacles[][2] = {
    {"SET " KEY("orders") " text", "DEL " KEY("orders")},
    {"SET " KEY("ledger") " text", "DEL " KEY("ledger")},
    {"ACL SETUSER shop -zadd", "ACL SETUSER shop +zadd"},
    {"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"},
    {"CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"},
};

START_TEST(a_commit_that_cannot_finish_writes_nothing)
{
    b = books_prepare(ON_REDIS);
    use_acl_user("allchannels");
    b.store = books_open(&b.options);
    sale_prepare(&one, b.store, "widget", 1, "key");
    rig_redis_do(b.redis, obstacles[_i][0]);
    ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_UNAVAILABLE);
    rig_redis_do(b.redis, obstacles[_i][1]);
    ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_OK);
    ck_assert_int_eq(books_audit(b.store), 1);
    books_end(&b);
}
END_TEST

static void ignore_row(void *context, const stock_row *row)
{
    (void)context;
    (void)row;
}

START_TEST(a_damaged_entry_is_an_error)
{
    b = books_start(ON_REDIS);
    ck_assert_int_eq(books_sell_many(b.store, "widget", 2, &why), STORE_OK);
    redisReply *entry = rig_redis_command(b.redis, "HGET %s 1", KEY("ledger"));
    for (size_t size = 0; size < (size_t)entry->len; size += 3) {
        rig_redis_do(b.redis, "HSET %s 1 %b", KEY("ledger"), entry->str, size);
        store_page page = {.limit = 10};
        ck_assert_int_eq(store_list_orders(b.store, &page, IN_TIME, &why), STORE_UNAVAILABLE);
        ck_assert_int_eq(store_audit(b.store, NULL, ignore_row, NULL, 20000, &why),
                         STORE_UNAVAILABLE);
        ASSERT_CAUSE(why, "damaged");
    }
    freeReplyObject(entry);
    books_end(&b);
}
END_TEST

/* The sale has no fence, so that nothing but the writer's record can keep it from running twice. */
static void start_behind_proxy(void)
{
    b = books_prepare(ON_REDIS);
    proxy = rig_proxy_start(b.rig, rig_redis_port(b.redis));
    b.options.location = rig_proxy_url(proxy);
    b.store = books_open(&b.options);
    books_put(b.store, "widget", 10);
    ck_assert_int_eq(sale_prepare(&one, b.store, "widget", 1, NULL), STORE_OK);
    one.commit.rule = STORE_ATOMIC;
}

static void harm_commit(rig_harm harm, rig_direction direction)
{
    rig_proxy_add(proxy, (rig_fault){.harm = harm, .direction = direction, .holding = "atomic"});
}

START_TEST(a_lost_reply_is_found_out_and_not_repeated)
{
    start_behind_proxy();
    harm_commit(RIG_CUT, RIG_REPLY);
    ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_OK);
    ck_assert_int_eq(one.change.after.available, 9);

    one.change.sold_delta = 10;
    harm_commit(RIG_CUT, RIG_REPLY);
    ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_STALE);
    ck_assert_int_eq(rig_proxy_hits(proxy), 2);
    ck_assert_int_eq(books_audit(b.store), 1);
    books_end(&b);
}
END_TEST

START_TEST(a_lost_request_is_unavailable)
{
    start_behind_proxy();
    harm_commit(RIG_CUT, RIG_REQUEST);
    ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_UNAVAILABLE);
    ck_assert_int_eq(books_audit(b.store), 0);
    books_end(&b);
}
END_TEST

START_TEST(a_delayed_reply_is_found_out)
{
    start_behind_proxy();
    harm_commit(RIG_DELAY, RIG_REPLY);
    ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_OK);
    rig_proxy_restore(proxy);
    ck_assert_int_eq(books_audit(b.store), 1);
    books_end(&b);
}
END_TEST

START_TEST(a_delayed_commit_cannot_run_once_it_was_called_unavailable)
{
    start_behind_proxy();
    harm_commit(RIG_DELAY, RIG_REQUEST);
    ck_assert_int_eq(store_write(b.store, &one.commit, IN_TIME, &why), STORE_UNAVAILABLE);
    int64_t scripts_run = rig_redis_info(b.redis, "cmdstat_evalsha");
    rig_proxy_restore(proxy);
    WAIT_UNTIL(rig_redis_info(b.redis, "cmdstat_evalsha") > scripts_run);
    ck_assert_int_eq(books_audit(b.store), 0);
    books_end(&b);
}
END_TEST

START_TEST(a_commit_that_cannot_be_found_out_is_unknown)
{
    start_behind_proxy();
    harm_commit(RIG_DROP, RIG_REPLY);
    /* Only settle.lua's text has this, and the server has not seen that script yet. */
    rig_proxy_add(proxy,
                  (rig_fault){RIG_DROP, RIG_REQUEST, "Finds out what became", .every = true});
    int64_t deadline = clock_after_ms(700);
    ck_assert_int_eq(store_write(b.store, &one.commit, deadline, &why), STORE_UNKNOWN);
    ck_assert_int_lt(clock_now(), deadline + 5 * NS_PER_S);
    rig_proxy_restore(proxy);
    ck_assert_int_eq(books_audit(b.store), 1);
    ck_assert_int_eq(books_sell(b.store, "widget", 1, NULL), STORE_OK);
    books_end(&b);
}
END_TEST

START_TEST(an_unreachable_server_is_unavailable)
{
    start_behind_proxy();
    rig_proxy_cut(proxy);
    ck_assert_int_eq(store_ping(b.store, clock_after_ms(100), &why), STORE_UNAVAILABLE);
    ck_assert_int_eq(store_write(b.store, &one.commit, clock_after_ms(50), &why),
                     STORE_UNAVAILABLE);
    rig_proxy_restore(proxy);
    ck_assert_int_eq(books_audit(b.store), 0);
    books_end(&b);
}
END_TEST

START_TEST(writers_records_do_not_pile_up)
{
    b = books_start(ON_REDIS);
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(books_sell(b.store, "widget", 1, NULL), STORE_OK);
    const char *idle = rig_format(b.rig, "%s", rig_redis_text(b.redis, "HKEYS %s", KEY("writers")));
    rig_redis_do(b.redis, "HSET %s %s %s", KEY("writers"), idle, "20 1000 O");
    store_close(books_open(&b.options));
    ck_assert_int_eq(rig_redis_number(b.redis, "HLEN %s", KEY("writers")), 0);

    ck_assert_int_eq(books_sell(b.store, "widget", 1, NULL), STORE_OK);
    ck_assert_int_eq(rig_redis_number(b.redis, "HLEN %s", KEY("writers")), 1);
    ck_assert_int_eq(books_audit(b.store), 21);
    books_end(&b);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("Redis store");
    TCase *server = test_case(suite, "server");
    tcase_add_loop_test(server, an_unsafe_setting_is_refused_by_name, 0,
                        sizeof unsafe / sizeof *unsafe);
    tcase_add_test(server, settings_that_cannot_be_read_are_refused);
    tcase_add_test(server, a_setting_changed_later_stops_the_sale_until_it_is_mended);
    tcase_add_test(server, a_restart_is_survived_and_an_empty_one_is_not_hidden);
    tcase_add_test(server, a_newer_format_and_foreign_keys_are_refused);
    tcase_add_loop_test(server, a_commit_that_cannot_finish_writes_nothing, 0,
                        sizeof obstacles / sizeof *obstacles);
    tcase_add_test(server, a_damaged_entry_is_an_error);
    tcase_add_test(server, writers_records_do_not_pile_up);
    TCase *network = test_case(suite, "network");
    tcase_add_test(network, a_lost_reply_is_found_out_and_not_repeated);
    tcase_add_test(network, a_lost_request_is_unavailable);
    tcase_add_test(network, a_delayed_reply_is_found_out);
    tcase_add_test(network, a_delayed_commit_cannot_run_once_it_was_called_unavailable);
    tcase_add_test(network, a_commit_that_cannot_be_found_out_is_unknown);
    tcase_add_test(network, an_unreachable_server_is_unavailable);
    return suite;
}
