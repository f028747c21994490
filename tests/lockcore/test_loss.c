/* Holds that end without a release. */
#include <signal.h>
#include <string.h>

#include "tests/lockcore/locks.h"

static struct {
    atomic_int count;
    _Atomic uint64_t token;
} losses;

static void note_loss(void *context, const char *name, uint64_t token)
{
    (void)context;
    losses.token = strcmp(name, "job") == 0 ? token : 0;
    losses.count++;
}

static lockcore_client *watched_client(const char *url, lockcore_options options)
{
    options.on_loss = note_loss;
    return locks_open(url, options);
}

static void assert_lost_for_good(lockcore_client *client, lockcore_lock *lock)
{
    WAIT_UNTIL(losses.count > 0);
    ck_assert_uint_eq(losses.token, lockcore_token(lock));
    ck_assert(!lockcore_held(lock) && lockcore_lease_left_ms(lock) == 0);
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_LOST);
    ASSERT_STATUS(locks_try(client, "job", 0), LOCKCORE_LOST);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_LOST);
    ck_assert(losses.count == 1 && lockcore_statistics(client).losses == 1);
}

typedef struct {
    const char *url;
    atomic_bool holding, thawed;
} sleeper;

static int hold_until_thawed(void *argument)
{
    sleeper *self = argument;
    lockcore_client *client;
    lockcore_lock *lock;
    lockcore_options options = {.lease_ms = SHORT_LEASE_MS, .timeout_ms = 10000};
    if (lockcore_open(self->url, &options, &client) != LOCKCORE_OK ||
        lockcore_acquire(client, "job", 20000, &lock) != LOCKCORE_OK)
        return 1;
    self->holding = true;
    for (int64_t end = clock_after_ms(60000); !self->thawed && clock_now() < end;)
        clock_sleep_ms(1);
    bool lost = !lockcore_held(lock) && lockcore_release(lock) == LOCKCORE_LOST;
    lockcore_close(client);
    return lost ? 0 : 2;
}

START_TEST(a_frozen_holder_reports_its_loss_and_does_not_bring_the_key_back)
{
    sleeper *shared = rig_shared_memory(locks_rig, sizeof *shared);
    shared->url = rig_redis_url(locks_server());
    rig_process *holder = rig_fork(locks_rig, hold_until_thawed, shared);
    WAIT_UNTIL(shared->holding);
    rig_freeze(holder);
    clock_sleep_ms(2 * SHORT_LEASE_MS);
    lockcore_release(locks_take(locks_client(SHORT_LEASE_MS), "job"));
    WAIT_UNTIL(!locks_key_exists("job"));
    rig_redis_do(locks_server(), "CONFIG RESETSTAT");
    shared->thawed = true;
    rig_thaw(holder);
    ck_assert_int_eq(rig_wait(holder), 0);
    ck_assert_int_le(rig_redis_info(locks_server(), "cmdstat_set"), 0);
    ck_assert(!locks_key_exists("job"));
}
END_TEST

START_TEST(a_holder_knows_of_its_loss_before_a_rival_enters_while_redis_is_silent)
{
    lockcore_client *client = watched_client(rig_proxy_url(locks_proxy()),
                                             (lockcore_options){.lease_ms = SHORT_LEASE_MS});
    lockcore_client *rival = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    rig_proxy_silence(locks_proxy());
    lockcore_lock *successor = locks_take(rival, "job");
    ck_assert(!lockcore_held(lock));
    ck_assert_uint_gt(lockcore_token(successor), lockcore_token(lock));
    WAIT_UNTIL(losses.count > 0);
    rig_proxy_restore(locks_proxy());
    assert_lost_for_good(client, lock);
    ASSERT_STATUS(locks_try(client, "job", 0), LOCKCORE_BUSY);
    ASSERT_STATUS(lockcore_check(successor), LOCKCORE_OK);
}
END_TEST

START_TEST(calls_return_while_redis_is_silent)
{
    lockcore_client *client = locks_open(rig_proxy_url(locks_proxy()),
                                         (lockcore_options){.lease_ms = 60000, .timeout_ms = 500});
    lockcore_lock *lock = locks_take(client, "job"), *request;
    rig_proxy_silence(locks_proxy());
    ASSERT_STATUS(lockcore_request(client, RIG_LIST("later"), 1, NULL, NULL, &request),
                  LOCKCORE_OK);
    ASSERT_STATUS(locks_try(client, "other", 20), LOCKCORE_UNREACHABLE);
    ASSERT_STATUS(locks_try(client, "other", 0), LOCKCORE_UNREACHABLE);
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_UNREACHABLE);
    WAIT_UNTIL(lockcore_poll(request) == LOCKCORE_UNREACHABLE);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    rig_proxy_restore(locks_proxy());
    WAIT_UNTIL(lockcore_poll(request) == LOCKCORE_OK);
    locks_take(locks_client(0), "job");
}
END_TEST

static void *kill_server(void *unused)
{
    rig_redis_kill(locks_server());
    return unused;
}

START_TEST(killing_redis_in_mid_write_raises_no_sigpipe)
{
    signal(SIGPIPE, SIG_DFL);
    lockcore_client *client = watched_client(rig_redis_url(locks_server()),
                                             (lockcore_options){.lease_ms = SHORT_LEASE_MS});
    lockcore_lock *lock = locks_take(client, "job");
    pthread_t killer;
    ck_assert_int_eq(pthread_create(&killer, NULL, kill_server, NULL), 0);
    for (int64_t end = clock_after_ms(20000); lockcore_held(lock) && clock_now() < end;) {
        lockcore_lock *other;
        if (lockcore_acquire(client, "other", 5, &other) == LOCKCORE_OK)
            lockcore_release(other);
    }
    pthread_join(killer, NULL);
    ASSERT_STATUS(locks_try(client, "other", 20), LOCKCORE_UNREACHABLE);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_LOST);
}
END_TEST

START_TEST(a_restart_without_the_lock_is_reported_long_before_the_next_renewal)
{
    lockcore_client *client = watched_client(rig_redis_url(locks_server()),
                                             (lockcore_options){.lease_ms = LONG_LEASE_MS});
    lockcore_lock *lock = locks_take(client, "job");
    uint64_t token = lockcore_token(lock);
    rig_redis_wipe(locks_server());
    assert_lost_for_good(client, lock);
    ck_assert_uint_gt(lockcore_token(locks_take(client, "job")), token);
}
END_TEST

START_TEST(a_hold_survives_a_broken_connection)
{
    lockcore_client *client = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    rig_redis_do(locks_server(), "CLIENT KILL TYPE normal");
    WAIT_UNTIL(lockcore_statistics(client).renewals > 0);
    ck_assert(lockcore_held(lock) && lockcore_statistics(client).reconnects > 0);
}
END_TEST

static void *reload(void *server)
{
    rig_redis_text(server, "DEBUG RELOAD");
    return NULL;
}

START_TEST(a_server_that_is_loading_is_waited_for_and_costs_no_hold)
{
    rig_redis_options slow = {.arguments =
                                  RIG_LIST("--enable-debug-command", "yes", "--rdbcompression",
                                           "no", "--loading-process-events-interval-bytes", "1024",
                                           "--key-load-delay", "10000")};
    rig_redis *server = rig_redis_start(locks_rig, &slow);
    rig_redis_do(server, "DEBUG POPULATE 3000 filler 1024");
    lockcore_client *client =
        locks_open(rig_redis_url(server), (lockcore_options){.lease_ms = LONG_LEASE_MS});
    lockcore_lock *lock = locks_take(client, "job"), *request;
    pthread_t reloader;
    ck_assert_int_eq(pthread_create(&reloader, NULL, reload, server), 0);
    WAIT_UNTIL(strstr(rig_redis_text(server, "INFO persistence"), "\nloading:1") != NULL);

    rig_redis_do(server, "CLIENT KILL USER default");
    ASSERT_STATUS(lockcore_request(client, RIG_LIST("later"), 1, NULL, NULL, &request),
                  LOCKCORE_OK);
    WAIT_UNTIL(strstr(rig_redis_text(server, "INFO errorstats"), "LOADING") != NULL);
    ASSERT_STATUS(locks_try(client, "other", 50), LOCKCORE_UNREACHABLE);
    rig_redis_do(server, "CONFIG SET key-load-delay 0");
    pthread_join(reloader, NULL);
    WAIT_UNTIL(lockcore_held(request));
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_OK);
}
END_TEST

START_TEST(an_evicted_lock_is_reported_lost)
{
    lockcore_client *client = watched_client(rig_redis_url(locks_server()),
                                             (lockcore_options){.lease_ms = LONG_LEASE_MS});
    lockcore_lock *lock = locks_take(client, "job");
    rig_redis_do(locks_server(), "CONFIG SET maxmemory-policy volatile-lru");
    rig_redis_do(locks_server(), "CONFIG SET maxmemory 1");
    WAIT_UNTIL(rig_redis_info(locks_server(), "evicted_keys") > 0);
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_LOST);
    rig_redis_do(locks_server(), "CONFIG SET maxmemory 0");
    assert_lost_for_good(client, lock);
}
END_TEST

START_TEST(a_renewal_never_extends_a_successors_lock)
{
    lockcore_client *client = watched_client(rig_redis_url(locks_server()),
                                             (lockcore_options){.lease_ms = STEADY_LEASE_MS});
    lockcore_client *rival = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    rig_redis_do(locks_server(), "FLUSHALL");
    locks_take(rival, "job");
    assert_lost_for_good(client, lock);
    ck_assert_int_gt(locks_inspect(client, "job").lease_left_ms, LONG_LEASE_MS / 2);
}
END_TEST

static void *take_over(void *client)
{
    lockcore_release(locks_take(client, "job"));
    return NULL;
}

START_TEST(a_longest_hold_ends_the_renewal_of_a_hung_holder)
{
    lockcore_options options[] = {{.lease_ms = SHORT_LEASE_MS, .max_hold_ms = 300},
                                  {.lease_ms = SHORT_LEASE_MS, .no_renewal = true}};
    lockcore_client *client = watched_client(rig_redis_url(locks_server()), options[_i]);
    lockcore_lock *lock = locks_take(client, "job");
    locks_on_thread(take_over, client);
    ck_assert(!lockcore_held(lock) && losses.count >= 1);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_LOST);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore loss");
    TCase *tests = locks_case(suite, "loss");
    tcase_add_test(tests, a_frozen_holder_reports_its_loss_and_does_not_bring_the_key_back);
    tcase_add_test(tests, a_holder_knows_of_its_loss_before_a_rival_enters_while_redis_is_silent);
    tcase_add_test(tests, calls_return_while_redis_is_silent);
    tcase_add_test(tests, killing_redis_in_mid_write_raises_no_sigpipe);
    tcase_add_test(tests, a_restart_without_the_lock_is_reported_long_before_the_next_renewal);
    tcase_add_test(tests, a_hold_survives_a_broken_connection);
    tcase_add_test(tests, a_server_that_is_loading_is_waited_for_and_costs_no_hold);
    tcase_add_test(tests, an_evicted_lock_is_reported_lost);
    tcase_add_test(tests, a_renewal_never_extends_a_successors_lock);
    tcase_add_loop_test(tests, a_longest_hold_ends_the_renewal_of_a_hung_holder, 0, 2);
    return suite;
}
