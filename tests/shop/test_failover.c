/* The lock server's primary is killed in the middle of a sale. */
#include "loadtest/rig/cluster.h"
#include "loadtest/rig/sentinel.h"
#include "tests/shop/buyers.h"

static void await_sales(crowd *buyers)
{
    /* More than could have been under way before. */
    int enough = buyers->by_status[201] + 2 * CROWD_SIZE;
    WAIT_UNTIL(buyers->by_status[201] > enough);
}

static void sell_through_failover(rig *r, const char *url, rig_redis *primary,
                                  void (*await_promotion)(void *, rig_redis *), void *group)
{
    rig_shop *shop =
        open_widget_shop(r, (rig_shop_options){.instances = 3, .redis_url = url}, PLENTY);
    crowd buyers = {shop, PLENTY};
    crowd_start(&buyers);
    await_sales(&buyers);

    rig_redis_kill(primary);
    await_promotion(group, primary);
    int64_t promoted_at = clock_now();
    int sold = buyers.by_status[201];
    WAIT_UNTIL(buyers.by_status[201] > sold);
    ck_assert_int_lt((clock_now() - promoted_at) / NS_PER_MS, 2000);
    await_sales(&buyers);

    /* The last units go after the failover, so that overselling would show. */
    rig_put_stock(shop->instances[0], "widget", 50);
    WAIT_UNTIL(buyers.by_status[409] > CROWD_SIZE);
    buyers.stop = true;
    crowd_finish(&buyers);
    assert_books(shop, "widget", buyers.by_status[201], 0);
}

static void await_sentinels(void *group, rig_redis *old)
{
    rig_sentinel_await_failover(group, old);
}

static void await_cluster(void *cluster, rig_redis *old)
{
    rig_cluster_await_failover(cluster, old);
}

START_TEST(a_sale_goes_on_after_a_sentinel_failover)
{
    rig *r = rig_open();
    rig_sentinel *group = rig_sentinel_start(r, 1, NULL);
    sell_through_failover(r, group->url, group->nodes[0], await_sentinels, group);
}
END_TEST

START_TEST(a_sale_goes_on_after_a_shard_failover)
{
    rig *r = rig_open();
    rig_cluster *cluster = rig_cluster_start(r, true, NULL);
    sell_through_failover(r, cluster->url, rig_cluster_owner(cluster, WIDGET_KEY), await_cluster,
                          cluster);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sale through failover");
    TCase *tests = test_case(suite, "failover");
    tcase_add_test(tests, a_sale_goes_on_after_a_sentinel_failover);
    tcase_add_test(tests, a_sale_goes_on_after_a_shard_failover);
    return suite;
}
