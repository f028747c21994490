/* Every kind of call at random, through a network that drops, cuts and delays at random. */
#include "common/random.h"
#include "tests/lockcore/locks.h"

enum {
    CLIENTS = 3,
    THREADS = 3 * CLIENTS,
    NAMES = 3,
    LEASE_MS = 100,
    FAULTS = 25
};

static const char *const names[NAMES] = {"a", "b", "c"};

/* The latest hold of each name that was seen standing. */
static struct {
    pthread_mutex_t mutex;
    const lockcore_lock *lock[NAMES];
    uint64_t token[NAMES];
    int overlaps, falling_tokens;
    atomic_int holds;
    atomic_bool over;
} seen = {PTHREAD_MUTEX_INITIALIZER};

static void note_hold(int name, const lockcore_lock *lock)
{
    pthread_mutex_lock(&seen.mutex);
    if (lockcore_held(lock)) {
        seen.overlaps += lockcore_held(seen.lock[name]);
        seen.falling_tokens += lockcore_token(lock) <= seen.token[name];
        seen.lock[name] = lock;
        seen.token[name] = lockcore_token(lock);
        seen.holds++;
    }
    pthread_mutex_unlock(&seen.mutex);
}

static void note_end(int name, const lockcore_lock *lock)
{
    pthread_mutex_lock(&seen.mutex);
    if (seen.lock[name] == lock)
        seen.lock[name] = NULL;
    pthread_mutex_unlock(&seen.mutex);
}

typedef struct {
    lockcore_client *client;
    uint64_t seed;
    pthread_t thread;
} worker;

static void take_a_turn(worker *self)
{
    int first = (int)random_between(&self->seed, 0, NAMES - 1);
    int count = (int)random_between(&self->seed, 1, NAMES - first);
    int64_t wait_ms = 15 * random_between(&self->seed, 0, 3);
    lockcore_lock *locks[NAMES];
    if (random_between(&self->seed, 0, 2) == 0) {
        if (lockcore_request(self->client, names + first, (size_t)count, NULL, NULL, locks) != 0)
            return;
        clock_sleep_ms(wait_ms / 10);
    } else if (lockcore_acquire_all(self->client, names + first, (size_t)count, wait_ms, locks)) {
        return;
    }
    for (int i = 0; i < count; i++)
        note_hold(first + i, locks[i]);
    int64_t deed = random_between(&self->seed, 0, 99);
    if (deed < 10)
        lockcore_check(locks[0]);
    else if (deed < 20)
        locks_try(self->client, names[first], 0);
    else if (deed == 20)
        clock_sleep_ms(LEASE_MS * 3 / 2);
    for (int i = 0; i < count; i++)
        note_end(first + i, locks[i]);
    lockcore_release_all(locks, (size_t)count);
}

static void *work(void *self)
{
    for (int64_t end = clock_after_ms(60000); !seen.over && clock_now() < end;)
        take_a_turn(self);
    return NULL;
}

static void do_harm(rig_proxy *proxy, uint64_t *seed)
{
    int64_t kind = random_between(seed, 0, 9);
    if (kind == 0)
        rig_proxy_cut(proxy);
    else if (kind == 1)
        rig_proxy_silence(proxy);
    else if (kind == 2)
        rig_proxy_cut_subscribers(proxy);
    else if (kind == 3)
        rig_redis_do(locks_server(), "SCRIPT FLUSH");
    else
        rig_proxy_add(proxy, (rig_fault){.harm = (rig_harm)(kind % 3),
                                         .direction = (rig_direction)(kind % 2),
                                         .delay_ms = random_between(seed, 1, 2 * LEASE_MS)});
}

START_TEST(no_storm_gives_two_holders_a_falling_token_or_an_orphan)
{
    uint64_t seed = 1;
    rig_proxy *proxies[CLIENTS];
    lockcore_client *clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        proxies[i] = rig_proxy_start(locks_rig, rig_redis_port(locks_server()));
        clients[i] =
            locks_open(rig_proxy_url(proxies[i]), (lockcore_options){.lease_ms = LEASE_MS});
    }
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){clients[i % CLIENTS], seed * 100 + (uint64_t)i};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < FAULTS; i++) {
        do_harm(proxies[random_between(&seed, 0, CLIENTS - 1)], &seed);
        clock_sleep_ms(random_between(&seed, 0, LEASE_MS));
        rig_proxy_restore(proxies[random_between(&seed, 0, CLIENTS - 1)]);
    }
    for (int i = 0; i < CLIENTS; i++)
        rig_proxy_restore(proxies[i]);
    int holds = seen.holds;
    WAIT_UNTIL(seen.holds > holds + 20);
    seen.over = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    ck_assert_int_eq(seen.overlaps, 0);
    ck_assert_int_eq(seen.falling_tokens, 0);
    WAIT_UNTIL(rig_redis_number(locks_server(), "DBSIZE") == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore storm");
    tcase_add_test(locks_case(suite, "storm"),
                   no_storm_gives_two_holders_a_falling_token_or_an_orphan);
    return suite;
}
