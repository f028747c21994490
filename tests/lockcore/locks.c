#include "tests/lockcore/locks.h"

rig *locks_rig;
static rig_redis *server;
static rig_proxy *proxy;
static lockcore_client *clients[64];
static size_t client_count;

static void set_up(void)
{
    locks_rig = rig_open();
    server = NULL;
    proxy = NULL;
}

static void tear_down(void)
{
    while (client_count > 0)
        lockcore_close(clients[--client_count]);
    rig_close(locks_rig);
}

TCase *locks_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    return tests;
}

rig_redis *locks_server(void)
{
    if (server == NULL)
        server = rig_redis_start(locks_rig, NULL);
    return server;
}

rig_proxy *locks_proxy(void)
{
    if (proxy == NULL)
        proxy = rig_proxy_start(locks_rig, rig_redis_port(locks_server()));
    return proxy;
}

lockcore_client *locks_open(const char *url, lockcore_options options)
{
    if (options.timeout_ms == 0)
        options.timeout_ms = 10000;
    ck_assert_uint_lt(client_count, sizeof clients / sizeof *clients);
    ASSERT_STATUS(lockcore_open(url, &options, &clients[client_count]), LOCKCORE_OK);
    return clients[client_count++];
}

lockcore_client *locks_client(int64_t lease_ms)
{
    return locks_open(rig_redis_url(locks_server()), (lockcore_options){.lease_ms = lease_ms});
}

lockcore_client *locks_client_by_proxy(int64_t lease_ms)
{
    return locks_open(rig_proxy_url(locks_proxy()), (lockcore_options){.lease_ms = lease_ms});
}

lockcore_lock *locks_take(lockcore_client *client, const char *name)
{
    lockcore_lock *lock;
    ASSERT_STATUS(lockcore_acquire(client, name, 20000, &lock), LOCKCORE_OK);
    return lock;
}

lockcore_lock *locks_queue(lockcore_client *client, const char *name)
{
    lockcore_lock *lock;
    ASSERT_STATUS(lockcore_request(client, &name, 1, NULL, NULL, &lock), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_poll(lock) == LOCKCORE_BUSY);
    return lock;
}

lockcore_status locks_try(lockcore_client *client, const char *name, int64_t wait_ms)
{
    lockcore_lock *lock;
    lockcore_status status = lockcore_acquire(client, name, wait_ms, &lock);
    if (status == LOCKCORE_OK)
        lockcore_release(lock);
    return status;
}

lockcore_info locks_inspect(lockcore_client *client, const char *name)
{
    lockcore_info info;
    ASSERT_STATUS(lockcore_inspect(client, name, &info), LOCKCORE_OK);
    return info;
}

bool locks_key_exists(const char *name)
{
    return rig_redis_number(locks_server(), "EXISTS lockcore:%s", name) == 1;
}

void locks_assert_kept(lockcore_lock *lock, lockcore_client *rival, const char *name, int64_t ms)
{
    int64_t end = clock_after_ms(ms);
    do {
        ASSERT_STATUS(locks_try(rival, name, 0), LOCKCORE_BUSY);
        ck_assert(lockcore_held(lock));
        clock_sleep_ms(10);
    } while (clock_now() < end);
}

void locks_on_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, function, argument), 0);
    pthread_join(thread, NULL);
}
