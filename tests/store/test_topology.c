/* The Redis store with replicas, under Sentinel and on a Cluster. */
#include <stdlib.h>

#include "loadtest/rig/cluster.h"
#include "loadtest/rig/proxy.h"
#include "loadtest/rig/sentinel.h"
#include "tests/store/books.h"

static const rig_redis_options durable = {.durable = true};
static cause why;

static store *open_shop(const char *url, const char *shop)
{
    return books_open(&(store_options){.location = url, .shop = shop, .safe_mode = true});
}

static rig_redis *start_replica(const books *b)
{
    return rig_redis_start(b->rig, &(rig_redis_options){.durable = true, .replica_of = b->redis});
}

START_TEST(a_commit_that_no_replica_has_is_neither_confirmed_nor_replayed)
{
    books b = books_prepare(ON_REDIS);
    rig_redis *replica = start_replica(&b);
    b.store = books_open(&b.options);
    books_put(b.store, "widget", 10);
    sale one;
    sale_prepare(&one, b.store, "widget", 1, "key");
    rig_freeze(rig_redis_process(replica));
    ck_assert_int_eq(store_write(b.store, &one.commit, clock_after_ms(700), &why), STORE_UNKNOWN);
    order_lookup replay = {.key = "key"};
    store_view view = {.lookups = &replay, .lookup_count = 1};
    ck_assert_int_eq(store_read(b.store, &view, clock_after_ms(300), &why), STORE_UNAVAILABLE);
    rig_thaw(rig_redis_process(replica));
    WAIT_UNTIL(store_read(b.store, &view, IN_TIME, &why) == STORE_OK);
    ck_assert(replay.found);
    free(replay.order.lines);
    ck_assert_int_eq(books_sell(b.store, "widget", 1, NULL), STORE_OK);
    ck_assert_int_eq(books_audit(b.store), 2);
    books_end(&b);
}
END_TEST

START_TEST(a_new_primary_is_checked_before_its_first_commit)
{
    books b = books_prepare(ON_REDIS);
    rig_redis *replica = start_replica(&b);
    rig_redis_do(replica, "CONFIG SET appendfsync everysec");
    rig_proxy *address = rig_proxy_start(b.rig, rig_redis_port(b.redis));
    b.store = open_shop(rig_proxy_url(address), "default");
    books_put(b.store, "widget", 10);
    rig_redis_do(replica, "REPLICAOF NO ONE");
    rig_proxy_retarget(address, rig_redis_port(replica));
    rig_redis_kill(b.redis);
    ck_assert_int_eq(books_sell_many(b.store, "widget", 1, &why), STORE_UNAVAILABLE);
    ASSERT_CAUSE(why, "appendfsync always");
    rig_redis_do(replica, "CONFIG SET appendfsync always");
    ck_assert_int_eq(books_sell_many(b.store, "widget", 1, &why), STORE_OK);
    ck_assert_int_eq(books_row(b.store, "widget").available, 9);
    books_end(&b);
}
END_TEST

static void sell_across_the_death_of(rig_redis *primary, store *s)
{
    order_id before, after;
    books_put(s, "widget", 10);
    ck_assert_int_eq(books_sell(s, "widget", 1, &before), STORE_OK);
    rig_redis_kill(primary);
    ck_assert_int_eq(books_sell(s, "widget", 2, &after), STORE_OK);
    ck_assert(books_has_order(s, &before) && books_has_order(s, &after));
    ck_assert_int_eq(books_audit(s), 3);
    store_close(s);
}

START_TEST(the_sale_follows_a_sentinel_failover)
{
    rig *r = rig_open();
    rig_sentinel *group = rig_sentinel_start(r, 1, &durable);
    /* A sentinel promotes no replica whose INFO, asked once a second, is five ping periods old. */
    for (int i = 0; i < RIG_SENTINELS; i++)
        rig_redis_do(group->sentinels[i], "SENTINEL DEBUG ping-period 400");
    sell_across_the_death_of(group->nodes[0], open_shop(group->url, "default"));
    rig_close(r);
}
END_TEST

START_TEST(the_sale_follows_a_shards_failover)
{
    rig *r = rig_open();
    rig_cluster *cluster = rig_cluster_start(r, true, &durable);
    sell_across_the_death_of(rig_cluster_owner(cluster, "{shop:default}"),
                             open_shop(cluster->url, "default"));
    rig_close(r);
}
END_TEST

static rig_redis *other_shard(rig_cluster *cluster, const char *key)
{
    return cluster->nodes[rig_cluster_owner(cluster, key) == cluster->nodes[0] ? 1 : 0];
}

START_TEST(shops_of_any_name_share_a_cluster_and_survive_resharding)
{
    rig *r = rig_open();
    rig_cluster *cluster = rig_cluster_start(r, false, &durable);
    const char *names[] = {"", "}", "{}", "a", "a}:stock", "}{b}", "a b\r\n", "商店"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        store *s = open_shop(cluster->url, names[i]);
        ck_assert_int_eq(books_sell(s, "widget", 1, NULL), STORE_OK);
        ck_assert_int_eq(books_audit(s), 1);
        store_close(s);
    }

    store *s = open_shop(cluster->url, "a");
    rig_cluster_move(cluster, "{shop:a}", other_shard(cluster, "{shop:a}"));
    ck_assert_int_eq(books_sell(s, "widget", 1, NULL), STORE_OK);
    ck_assert_int_eq(books_audit(s), 2);
    store_close(s);

    /* The settings that count are those of the shop's own shard. */
    rig_redis *unsafe = rig_cluster_owner(cluster, "{shop:a}");
    rig_redis_do(unsafe, "CONFIG SET appendfsync no");
    why = books_refusal(&(store_options){.location = cluster->url, .shop = "a", .safe_mode = true});
    ASSERT_CAUSE(why, "appendfsync always");
    rig_cluster_move(cluster, "{shop:a}", other_shard(cluster, "{shop:a}"));
    store_close(open_shop(rig_redis_url(unsafe), "a"));
    rig_close(r);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("Redis store topologies");
    TCase *replicas = test_case(suite, "replicas");
    tcase_add_test(replicas, a_commit_that_no_replica_has_is_neither_confirmed_nor_replayed);
    tcase_add_test(replicas, a_new_primary_is_checked_before_its_first_commit);
    tcase_add_test(test_case(suite, "sentinel"), the_sale_follows_a_sentinel_failover);
    TCase *cluster = test_case(suite, "cluster");
    tcase_add_test(cluster, the_sale_follows_a_shards_failover);
    tcase_add_test(cluster, shops_of_any_name_share_a_cluster_and_survive_resharding);
    return suite;
}
