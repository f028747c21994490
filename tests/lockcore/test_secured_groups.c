/* Sentinel and Cluster behind TLS and passwords. */
#include <stdio.h>
#include <string.h>

#include "loadtest/rig/cluster.h"
#include "tests/lockcore/locks.h"

/* Its certificate serves every server of a test, since they must trust each other too. */
static rig_redis *first;

static const char *file_of_first(const char *name)
{
    return rig_format(locks_rig, "%s/%s", rig_redis_folder(first), name);
}

#define SECURED                                                                                    \
    "--requirepass", "s3cret", "--tls-cert-file", file_of_first("server.crt"), "--tls-key-file",   \
        file_of_first("server.key"), "--tls-ca-cert-file", rig_redis_ca_file(first)

static void start_first(void)
{
    rig_redis_options options = {.tls = true, .arguments = RIG_LIST("--requirepass", "s3cret")};
    first = rig_redis_start(locks_rig, &options);
}

static lockcore_client *open_securely(const char *url)
{
    return locks_open(
        url, (lockcore_options){.lease_ms = LONG_LEASE_MS, .ca_file = rig_redis_ca_file(first)});
}

static void assert_denied(const char *url, const char *ca_file, const char *words)
{
    lockcore_client *client;
    lockcore_options options = {.ca_file = ca_file, .timeout_ms = 10000};
    ASSERT_STATUS(lockcore_open(url, &options, &client), LOCKCORE_DENIED);
    const char *why = lockcore_last_error();
    ck_assert_msg(strstr(why, words) != NULL && strstr(why, "s3cret") == NULL, "%s", why);
}

static void hand_over(lockcore_lock *lock, lockcore_client *to, const char *name)
{
    lockcore_lock *next = locks_queue(to, name);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_held(next));
}

static rig_redis *start_sentinel(int tls_port)
{
    const char *configuration = rig_format(
        locks_rig,
        "tls-port %d\ntls-cert-file \"%s\"\ntls-key-file \"%s\"\ntls-ca-cert-file \"%s\"\n"
        "tls-auth-clients no\ntls-replication yes\n"
        "user scout on >s3cret2 +sentinel|get-master-addr-by-name\n"
        "sentinel monitor shop 127.0.0.1 %d 1\nsentinel auth-pass shop s3cret\n"
        "sentinel failover-timeout shop 2000\n",
        tls_port, file_of_first("server.crt"), file_of_first("server.key"),
        rig_redis_ca_file(first), rig_redis_tls_port(first));
    rig_redis *sentinel = rig_redis_start_sentinel(locks_rig, rig_port(locks_rig), configuration);
    rig_redis_do(sentinel, "SENTINEL DEBUG info-period 200 tilt-period 1000");
    return sentinel;
}

static const char *sentinel_url(int port, const char *password, const char *sentinel_password)
{
    return rig_format(locks_rig,
                      "rediss+sentinel://:%s@localhost:%d/shop/3"
                      "?sentinel_user=scout&sentinel_password=%s",
                      password, port, sentinel_password);
}

/* A sentinel refuses until it knows the replica, so this asks until it has happened. */
static bool has_failed_over(rig_redis *sentinel, const rig_redis *to)
{
    char port[16];
    snprintf(port, sizeof port, "\n%d", rig_redis_tls_port(to));
    if (strstr(rig_redis_text(sentinel, "SENTINEL get-master-addr-by-name shop"), port) != NULL)
        return true;
    rig_redis_text(sentinel, "SENTINEL failover shop");
    return false;
}

START_TEST(a_hold_follows_a_sentinel_failover)
{
    start_first();
    rig_redis_options follower = {
        .tls = true,
        .arguments = RIG_LIST(SECURED, "--tls-replication", "yes", "--replicaof", "127.0.0.1",
                              rig_format(locks_rig, "%d", rig_redis_tls_port(first)))};
    rig_redis *replica = rig_redis_start(locks_rig, &follower);
    WAIT_UNTIL(strstr(rig_redis_text(first, "INFO replication"), "state=online") != NULL);
    int port = rig_port(locks_rig);
    rig_redis *sentinel = start_sentinel(port);
    const char *url = sentinel_url(port, "s3cret", "s3cret2"), *ca = rig_redis_ca_file(first);
    assert_denied(url, NULL, "certificate");
    assert_denied(sentinel_url(port, "s3cret", "s3cret3"), ca, "Sentinel at");
    assert_denied(sentinel_url(port, "s3cret3", "s3cret2"), ca, "Redis at");

    lockcore_client *a = open_securely(url), *b = open_securely(url);
    lockcore_lock *lock = locks_take(a, "job");
    WAIT_UNTIL(has_failed_over(sentinel, replica));
    rig_redis_kill(first);
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_OK);
    hand_over(lock, b, "job");
    WAIT_UNTIL(strstr(rig_redis_text(replica, "PUBSUB CHANNELS"), "lockcore:") != NULL);
}
END_TEST

START_TEST(locks_reach_every_shard_of_a_cluster)
{
    start_first();
    rig_redis_options nodes = {.tls = true, .arguments = RIG_LIST(SECURED, "--tls-cluster", "yes")};
    rig_cluster *cluster = rig_cluster_start(locks_rig, false, &nodes);
    for (int i = 0; i < RIG_SHARDS; i++)
        rig_redis_do(cluster->nodes[i], "ACL SETUSER worker on >s3cret ~* +@all -@dangerous");
    const char *where =
        rig_format(locks_rig, "localhost:%d", rig_redis_tls_port(cluster->nodes[0]));
    assert_denied(rig_format(locks_rig, "rediss://%s", where), rig_redis_ca_file(first),
                  "needs a password");

    lockcore_client *a = open_securely(rig_format(locks_rig, "rediss://:s3cret@%s", where));
    lockcore_client *b = open_securely(rig_format(locks_rig, "rediss://worker:s3cret@%s", where));
    for (int i = 0; i < 12; i++) {
        const char *name = rig_format(locks_rig, "job-%d", i);
        hand_over(locks_take(a, name), b, name);
    }
    for (int i = 0; i < RIG_SHARDS; i++)
        ck_assert_int_gt(rig_redis_number(cluster->nodes[i], "DBSIZE"), 0);

    /* This user cannot ask whether it is a Cluster, and its first call mixes slots. */
    for (int i = 0; i < RIG_SHARDS; i++)
        rig_redis_do(cluster->nodes[i], "ACL SETUSER blind on >s3cret ~* +@all -cluster");
    lockcore_client *blind =
        open_securely(rig_format(locks_rig, "rediss://blind:s3cret@%s", where));
    lockcore_lock *locks[2];
    ASSERT_STATUS(lockcore_request(blind, RIG_LIST("x", "y"), 2, NULL, NULL, locks), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_held(locks[0]) && lockcore_held(locks[1]));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore secured groups");
    TCase *tests = locks_case(suite, "secured groups");
    tcase_add_test(tests, a_hold_follows_a_sentinel_failover);
    tcase_add_test(tests, locks_reach_every_shard_of_a_cluster);
    return suite;
}
