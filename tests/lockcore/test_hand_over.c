/* Passing a lock between processes, and between the threads of one. */
#include "tests/lockcore/locks.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void note_change(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
}

/* Looks only when told to, so a missing on_change fails it too. */
static void await_status(const lockcore_lock *lock, lockcore_status wanted)
{
    bool in_time = true;
    pthread_mutex_lock(&mutex);
    while (in_time && lockcore_poll(lock) != wanted)
        in_time = clock_wait(&changed, &mutex, clock_after_ms(20000));
    pthread_mutex_unlock(&mutex);
    ck_assert(in_time);
}

/* Two clients pass the lock back and forth. Were one hand-over to wait for the lease, or each for
 * the safety poll, the test would run out of time. */
static void pass_back_and_forth(lockcore_client *a, lockcore_client *b, int hand_overs)
{
    lockcore_lock *held = locks_take(a, "job");
    for (int i = 0; i < hand_overs; i++) {
        lockcore_lock *next;
        lockcore_request(i % 2 == 0 ? b : a, RIG_LIST("job"), 1, note_change, NULL, &next);
        /* Some releases race the join, and the others come after it. */
        if (i % 3 != 0)
            await_status(next, LOCKCORE_BUSY);
        lockcore_release(held);
        await_status(next, LOCKCORE_OK);
        held = next;
    }
    lockcore_release(held);
}

START_TEST(no_hand_over_waits_for_the_lease_around_a_subscribe_or_a_killed_subscriber)
{
    for (int round = 0; round < 10; round++) {
        lockcore_client *a = locks_client(LONG_LEASE_MS), *b = locks_client(LONG_LEASE_MS);
        pass_back_and_forth(a, b, 500);
        rig_redis_do(locks_server(), "CLIENT KILL TYPE pubsub");
        pass_back_and_forth(a, b, 500);
    }
}
END_TEST

START_TEST(a_hand_over_costs_the_new_holder_no_second_call)
{
    lockcore_client *a = locks_client(LONG_LEASE_MS), *b = locks_client(LONG_LEASE_MS);
    WAIT_UNTIL(rig_redis_info(locks_server(), "pubsub_channels") == 2);
    pass_back_and_forth(a, b, 300);
    ck_assert_int_lt(rig_redis_info(locks_server(), "cmdstat_evalsha"), 300 * 5 / 2);
}
END_TEST

START_TEST(threads_of_several_clients_exclude_each_other_and_none_starves)
{
    locks_crowd *crowd = locks_crowd_start(rig_redis_url(locks_server()), 4, 8, _i == 0 ? 1 : 8);
    locks_crowd_await(crowd, 100);
    ck_assert_uint_gt(locks_crowd_stop(crowd).hand_overs, 0);
}
END_TEST

typedef struct {
    lockcore_client *client;
    pthread_t thread;
    atomic_bool in_line;
    uint64_t token;
} neighbour;

static void *wait_next_door(void *argument)
{
    neighbour *self = argument;
    lockcore_lock *lock = locks_queue(self->client, "job");
    self->in_line = true;
    WAIT_UNTIL(lockcore_held(lock));
    self->token = lockcore_token(lock);
    lockcore_release(lock);
    return NULL;
}

START_TEST(threads_are_served_in_order_and_after_a_process_that_came_first)
{
    lockcore_client *client = locks_client(LONG_LEASE_MS), *other = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    neighbour neighbours[5] = {{0}};
    for (int i = 0; i < 5; i++) {
        neighbours[i].client = i == 0 ? other : client;
        pthread_create(&neighbours[i].thread, NULL, wait_next_door, &neighbours[i]);
        WAIT_UNTIL(neighbours[i].in_line);
    }
    uint64_t last = lockcore_token(lock);
    lockcore_release(lock);
    for (int i = 0; i < 5; i++) {
        pthread_join(neighbours[i].thread, NULL);
        ck_assert_uint_gt(neighbours[i].token, last);
        last = neighbours[i].token;
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore hand-over");
    TCase *tests = locks_case(suite, "hand-over");
    tcase_add_test(tests,
                   no_hand_over_waits_for_the_lease_around_a_subscribe_or_a_killed_subscriber);
    tcase_add_test(tests, a_hand_over_costs_the_new_holder_no_second_call);
    tcase_add_loop_test(tests, threads_of_several_clients_exclude_each_other_and_none_starves, 0,
                        2);
    tcase_add_test(tests, threads_are_served_in_order_and_after_a_process_that_came_first);
    return suite;
}
