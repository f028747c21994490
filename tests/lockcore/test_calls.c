/* The public calls on a healthy server, used well and badly. */
#include <string.h>
#include <unistd.h>

#include "tests/lockcore/locks.h"

START_TEST(the_owner_reenters_and_each_new_holder_gets_a_greater_token)
{
    lockcore_client *a = locks_client(0), *b = locks_client(0);
    lockcore_lock *outer = locks_take(a, "job"), *inner;
    uint64_t token = lockcore_token(outer);
    ASSERT_STATUS(lockcore_acquire(a, "job", 0, &inner), LOCKCORE_OK);
    ck_assert_uint_eq(lockcore_token(inner), token);
    ASSERT_STATUS(lockcore_check(inner), LOCKCORE_OK);
    ck_assert(lockcore_lease_left_ms(inner) > 0 && lockcore_lease_left_ms(inner) < 10000);
    ASSERT_STATUS(lockcore_release(inner), LOCKCORE_OK);
    ASSERT_STATUS(locks_try(b, "job", 0), LOCKCORE_BUSY);
    ASSERT_STATUS(lockcore_release(outer), LOCKCORE_OK);
    ck_assert_uint_gt(lockcore_token(locks_take(b, "job")), token);
    lockcore_stats stats = lockcore_statistics(a);
    ck_assert(stats.grants == 1 && stats.reentries == 1 && stats.losses == 0);
}
END_TEST

START_TEST(a_try_right_after_a_release_succeeds)
{
    lockcore_client *client = locks_client(LONG_LEASE_MS);
    for (int i = 0; i < 500; i++)
        ASSERT_STATUS(locks_try(client, "job", 0), LOCKCORE_OK);
}
END_TEST

START_TEST(inspecting_shows_the_holder_and_the_line)
{
    lockcore_client *a = locks_client(LONG_LEASE_MS), *b = locks_client(LONG_LEASE_MS);
    ck_assert(!locks_inspect(b, "job").held && !locks_key_exists("job"));
    lockcore_lock *lock = locks_take(a, "job");
    ASSERT_STATUS(locks_try(b, "job", 0), LOCKCORE_BUSY);
    ck_assert_uint_eq(locks_inspect(b, "job").waiters, 0);
    lockcore_lock *waiter = locks_queue(b, "job");
    lockcore_info info = locks_inspect(b, "job");
    ck_assert(info.held && info.token == lockcore_token(lock) && info.waiters == 1);
    ck_assert(info.lease_left_ms > LONG_LEASE_MS / 2 && info.lease_left_ms < LONG_LEASE_MS + 1000);
    ck_assert_ptr_nonnull(strstr(info.holder, rig_format(locks_rig, ":%d:", getpid())));
    ASSERT_STATUS(lockcore_release(waiter), LOCKCORE_OK);
    WAIT_UNTIL(locks_inspect(b, "job").waiters == 0);
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_OK);
}
END_TEST

START_TEST(any_name_of_up_to_512_bytes_works)
{
    char longest[LOCKCORE_NAME_MAX + 1] = "";
    for (int i = 0; i < LOCKCORE_NAME_MAX; i++)
        longest[i] = (char)(i % 255 + 1);
    const char *names[] = {" ", "a b\r\nc", "}{", "%s%n", "\xff\xfe", "在庫", "1 2 3", longest};
    lockcore_client *a = locks_client(LONG_LEASE_MS), *b = locks_client(LONG_LEASE_MS);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        lockcore_lock *lock = locks_take(a, names[i]), *waiter = locks_queue(b, names[i]);
        ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
        WAIT_UNTIL(lockcore_held(waiter));
    }
}
END_TEST

START_TEST(bad_arguments_get_a_status_that_says_so)
{
    const char *url = rig_redis_url(locks_server());
    lockcore_client *client;
    ASSERT_STATUS(lockcore_open("http://127.0.0.1", NULL, &client), LOCKCORE_BAD_URL);
    ASSERT_STATUS(lockcore_open(NULL, NULL, &client), LOCKCORE_INVALID);
    ASSERT_STATUS(lockcore_open(url, NULL, NULL), LOCKCORE_INVALID);
    ASSERT_STATUS(lockcore_open(url, &(lockcore_options){.lease_ms = 99}, &client),
                  LOCKCORE_INVALID);
    ck_assert_ptr_nonnull(strstr(lockcore_last_error(), "lease_ms"));
    const char *nobody = rig_format(locks_rig, "redis://127.0.0.1:%d", rig_port(locks_rig));
    ASSERT_STATUS(lockcore_open(nobody, NULL, &client), LOCKCORE_UNREACHABLE);
    ck_assert_ptr_null(client);

    client = locks_client(0);
    lockcore_lock *locks[2];
    const char *too_long = rig_format(locks_rig, "%*s", LOCKCORE_NAME_MAX + 1, "");
    ASSERT_STATUS(locks_try(client, too_long, 0), LOCKCORE_INVALID);
    ASSERT_STATUS(locks_try(client, "", 0), LOCKCORE_INVALID);
    ASSERT_STATUS(locks_try(client, NULL, 0), LOCKCORE_INVALID);
    ASSERT_STATUS(locks_try(client, "job", -2), LOCKCORE_INVALID);
    ASSERT_STATUS(locks_try(NULL, "job", 0), LOCKCORE_INVALID);
    ASSERT_STATUS(lockcore_acquire_all(client, RIG_LIST("job", ""), 2, 0, locks), LOCKCORE_INVALID);
    ASSERT_STATUS(lockcore_request(client, RIG_LIST("job", "job"), 2, NULL, NULL, locks),
                  LOCKCORE_INVALID);
    ck_assert(locks[0] == NULL && locks[1] == NULL);
    ASSERT_STATUS(lockcore_release(NULL), LOCKCORE_INVALID);
    ASSERT_STATUS(lockcore_check(NULL), LOCKCORE_INVALID);
    ck_assert(!lockcore_held(NULL));
    lockcore_close(NULL);
    ck_assert(!locks_inspect(client, "job").held);
    ASSERT_STATUS(locks_try(client, "job", INT64_MAX), LOCKCORE_OK);
}
END_TEST

static struct {
    lockcore_client *client;
    lockcore_lock *lock;
} shared;

static void *take_and_end(void *unused)
{
    shared.lock = locks_take(shared.client, "job");
    return unused;
}

static void *pose_as_the_owner(void *unused)
{
    ASSERT_STATUS(lockcore_release(shared.lock), LOCKCORE_NOT_OWNER);
    ASSERT_STATUS(locks_try(shared.client, "job", 0), LOCKCORE_BUSY);
    ASSERT_STATUS(locks_try(shared.client, "job", 5), LOCKCORE_BUSY);
    return unused;
}

/* The C library gives the second thread the first one's pthread_t. */
START_TEST(another_thread_is_not_the_owner_even_with_the_same_pthread_t)
{
    shared.client = locks_client(0);
    locks_on_thread(take_and_end, NULL);
    locks_on_thread(pose_as_the_owner, NULL);
    ASSERT_STATUS(lockcore_check(shared.lock), LOCKCORE_OK);
}
END_TEST

static int use_after_fork(void *url)
{
    if (locks_try(shared.client, "job", 0) != LOCKCORE_FORKED ||
        lockcore_release(shared.lock) != LOCKCORE_FORKED || lockcore_held(shared.lock))
        return 1;
    lockcore_close(shared.client);
#ifdef __SANITIZE_THREAD__ /* which ends a child that starts a thread */
    (void)url;
    return 0;
#else
    lockcore_client *own;
    bool works = lockcore_open(url, NULL, &own) == LOCKCORE_OK &&
                 locks_try(own, "job", 0) == LOCKCORE_BUSY &&
                 locks_try(own, "other", 20000) == LOCKCORE_OK;
    lockcore_close(own);
    return works ? 0 : 2;
#endif
}

START_TEST(a_forked_child_cannot_use_the_hold_but_can_open_a_client)
{
    shared.client = locks_client(LONG_LEASE_MS);
    shared.lock = locks_take(shared.client, "job");
    char *url = rig_format(locks_rig, "%s", rig_redis_url(locks_server()));
    WAIT_UNTIL(rig_redis_info(locks_server(), "pubsub_channels") == 1);
    ck_assert_int_eq(rig_wait(rig_fork(locks_rig, use_after_fork, url)), 0);
    ASSERT_STATUS(lockcore_check(shared.lock), LOCKCORE_OK);
}
END_TEST

START_TEST(closing_releases_holds_and_leaves_lines)
{
    lockcore_client *other = locks_client(LONG_LEASE_MS), *client;
    ASSERT_STATUS(lockcore_open(rig_redis_url(locks_server()), NULL, &client), LOCKCORE_OK);
    locks_take(other, "awaited");
    locks_queue(client, "awaited");
    locks_take(client, "held");
    locks_take(client, "held");
    lockcore_release(locks_take(client, "released"));
    lockcore_lock *unanswered;
    lockcore_request(client, RIG_LIST("requested"), 1, NULL, NULL, &unanswered);
    lockcore_close(client);
    ck_assert_uint_eq(locks_inspect(other, "awaited").waiters, 0);
    for (const char *const *name = RIG_LIST("held", "released", "requested"); *name; name++)
        ASSERT_STATUS(locks_try(other, *name, 0), LOCKCORE_OK);
}
END_TEST

typedef struct {
    lockcore_client *client;
    const char *names[2];
    pthread_t thread;
} racer;

static void *race(void *argument)
{
    racer *self = argument;
    for (int i = 0; i < 200; i++) {
        lockcore_lock *locks[2];
        ASSERT_STATUS(lockcore_acquire_all(self->client, self->names, 2, 20000, locks),
                      LOCKCORE_OK);
        ASSERT_STATUS(lockcore_release_all(locks, 2), LOCKCORE_OK);
    }
    return NULL;
}

START_TEST(several_names_in_any_order_never_deadlock)
{
    lockcore_client *a = locks_client(LONG_LEASE_MS), *b = locks_client(LONG_LEASE_MS);
    racer racers[] = {{.client = a, {"A", "B"}},
                      {.client = a, {"B", "A"}},
                      {.client = b, {"B", "A"}},
                      {.client = b, {"A", "A"}}};
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&racers[i].thread, NULL, race, &racers[i]), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(racers[i].thread, NULL);
}
END_TEST

START_TEST(failing_on_one_of_several_names_leaves_the_others_free)
{
    lockcore_client *a = locks_client(LONG_LEASE_MS), *b = locks_client(LONG_LEASE_MS);
    locks_take(b, "B");
    lockcore_lock *locks[2];
    ASSERT_STATUS(lockcore_acquire_all(a, RIG_LIST("B", "A"), 2, 0, locks), LOCKCORE_BUSY);
    ck_assert(locks[0] == NULL && locks[1] == NULL);
    ck_assert_uint_eq(lockcore_statistics(a).grants, 1);
    locks_take(b, "A");
}
END_TEST

static void count_change(void *count)
{
    ++*(atomic_int *)count;
}

START_TEST(a_thousand_requests_are_granted_each_on_its_own_in_a_few_calls)
{
    enum {
        NAMES = 1000
    };
    static atomic_int changes;
    static const char *names[NAMES];
    static lockcore_lock *locks[NAMES];
    for (int i = 0; i < NAMES; i++)
        names[i] = rig_format(locks_rig, "item %d", i);
    lockcore_client *client = locks_client(LONG_LEASE_MS);
    lockcore_lock *rival = locks_take(locks_client(LONG_LEASE_MS), names[0]);
    ASSERT_STATUS(lockcore_request(client, names, NAMES, count_change, &changes, locks),
                  LOCKCORE_OK);
    WAIT_UNTIL(lockcore_statistics(client).grants == NAMES - 1 && changes > 0);
    ASSERT_STATUS(lockcore_poll(locks[0]), LOCKCORE_BUSY);
    ASSERT_STATUS(locks_try(client, names[0], 0), LOCKCORE_INVALID);
    ASSERT_STATUS(locks_try(client, names[1], 0), LOCKCORE_OK);
    int before = changes;
    lockcore_release(rival);
    WAIT_UNTIL(changes > before && lockcore_poll(locks[0]) == LOCKCORE_OK);

    ASSERT_STATUS(lockcore_release_all(locks, NAMES), LOCKCORE_OK);
    ASSERT_STATUS(lockcore_request(client, names, NAMES, NULL, NULL, locks), LOCKCORE_OK);
    for (int i = 0; i < NAMES; i++)
        WAIT_UNTIL(lockcore_poll(locks[i]) == LOCKCORE_OK);
    ck_assert_int_lt(rig_redis_info(locks_server(), "cmdstat_evalsha"), NAMES / 4);
}
END_TEST

START_TEST(a_flushed_script_never_reaches_the_caller)
{
    lockcore_client *a = locks_client(LONG_LEASE_MS), *b = locks_client(STEADY_LEASE_MS);
    rig_redis_do(locks_server(), "SCRIPT FLUSH");
    lockcore_lock *lock = locks_take(a, "job");
    rig_redis_do(locks_server(), "SCRIPT FLUSH");
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_OK);
    rig_redis_do(locks_server(), "SCRIPT FLUSH");
    ck_assert(locks_inspect(a, "job").held);
    rig_redis_do(locks_server(), "SCRIPT FLUSH");
    ASSERT_STATUS(locks_try(b, "job", 0), LOCKCORE_BUSY);
    rig_redis_do(locks_server(), "SCRIPT FLUSH");
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    lock = locks_take(b, "job");
    rig_redis_do(locks_server(), "SCRIPT FLUSH");
    uint64_t renewals = lockcore_statistics(b).renewals;
    WAIT_UNTIL(lockcore_statistics(b).renewals > renewals);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
}
END_TEST

START_TEST(a_key_that_is_no_lock_is_left_alone)
{
    rig_redis_do(locks_server(), "SET lockcore:text precious");
    rig_redis_do(locks_server(), "RPUSH lockcore:list precious");
    lockcore_client *client = locks_client(0);
    ASSERT_STATUS(locks_try(client, "text", LOCKCORE_FOREVER), LOCKCORE_DENIED);
    ASSERT_STATUS(locks_try(client, "list", LOCKCORE_FOREVER), LOCKCORE_DENIED);
    ck_assert_ptr_nonnull(strstr(lockcore_last_error(), "not a lock"));
    ck_assert_str_eq(rig_redis_text(locks_server(), "GET lockcore:text"), "precious");
    ck_assert_str_eq(rig_redis_text(locks_server(), "LPOP lockcore:list"), "precious");
}
END_TEST

START_TEST(a_full_server_grants_nothing_but_still_releases)
{
    lockcore_client *client = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    rig_redis_do(locks_server(), "CONFIG SET maxmemory 1");
    ASSERT_STATUS(locks_try(client, "other", 0), LOCKCORE_UNREACHABLE);
    ck_assert_ptr_nonnull(strstr(lockcore_last_error(), "OOM"));
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_OK);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    WAIT_UNTIL(!locks_inspect(client, "job").held);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore calls");
    TCase *tests = locks_case(suite, "calls");
    tcase_add_test(tests, the_owner_reenters_and_each_new_holder_gets_a_greater_token);
    tcase_add_test(tests, a_try_right_after_a_release_succeeds);
    tcase_add_test(tests, inspecting_shows_the_holder_and_the_line);
    tcase_add_test(tests, any_name_of_up_to_512_bytes_works);
    tcase_add_test(tests, bad_arguments_get_a_status_that_says_so);
    tcase_add_test(tests, another_thread_is_not_the_owner_even_with_the_same_pthread_t);
    tcase_add_test(tests, a_forked_child_cannot_use_the_hold_but_can_open_a_client);
    tcase_add_test(tests, closing_releases_holds_and_leaves_lines);
    tcase_add_test(tests, several_names_in_any_order_never_deadlock);
    tcase_add_test(tests, failing_on_one_of_several_names_leaves_the_others_free);
    tcase_add_test(tests, a_thousand_requests_are_granted_each_on_its_own_in_a_few_calls);
    tcase_add_test(tests, a_flushed_script_never_reaches_the_caller);
    tcase_add_test(tests, a_key_that_is_no_lock_is_left_alone);
    tcase_add_test(tests, a_full_server_grants_nothing_but_still_releases);
    return suite;
}
