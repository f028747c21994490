/* What the lock's tests share. Failures are Check assertions. */
#ifndef TESTS_LOCKCORE_LOCKS_H
#define TESTS_LOCKCORE_LOCKS_H

#include <lockcore.h>
#include <stdatomic.h>

#include "loadtest/rig/proxy.h"
#include "loadtest/rig/redis.h"
#include "tests/support/suite.h"

enum {
    SHORT_LEASE_MS = 200,  /* for holds that are meant to lapse */
    STEADY_LEASE_MS = 750, /* renewed in time on a busy machine too */
    LONG_LEASE_MS = 120000 /* outlasts the test, so nothing can be the lease's doing */
};

#define ASSERT_STATUS(call, wanted)                                                                \
    do {                                                                                           \
        lockcore_status got = (call);                                                              \
        ck_assert_msg(got == (wanted), "%s: \"%s\", not %s; last error: %s", #call,                \
                      lockcore_strerror(got), #wanted, lockcore_last_error());                     \
    } while (0)

/* Fresh for each test of a locks_case(). */
extern rig *locks_rig;
TCase *locks_case(Suite *suite, const char *name);

/* The test's own server, and a proxy to it. Each starts when first asked for. */
rig_redis *locks_server(void);
rig_proxy *locks_proxy(void);

/* Clients that are closed when the test ends. To Redis each is a process of its own. */
lockcore_client *locks_open(const char *url, lockcore_options options);
lockcore_client *locks_client(int64_t lease_ms);
lockcore_client *locks_client_by_proxy(int64_t lease_ms);

lockcore_lock *locks_take(lockcore_client *client, const char *name);

/* Requests `name`, and returns once Redis has put it in line. */
lockcore_lock *locks_queue(lockcore_client *client, const char *name);

/* Acquires, and releases at once if that worked. */
lockcore_status locks_try(lockcore_client *client, const char *name, int64_t wait_ms);

lockcore_info locks_inspect(lockcore_client *client, const char *name);
bool locks_key_exists(const char *name);

/* Has a rival try again and again for `ms`, in vain, while `lock` stays held. */
void locks_assert_kept(lockcore_lock *lock, lockcore_client *rival, const char *name, int64_t ms);

/* Runs `function` on a new thread, and waits for it. */
void locks_on_thread(void *(*function)(void *), void *argument);

/* Threads that take turns with some names, and check exclusion and tokens as they go. They stop by
 * themselves after a minute. */
typedef struct locks_crowd locks_crowd;
locks_crowd *locks_crowd_start(const char *url, int clients, int threads_each, int names);
const char *locks_crowd_name(int index);

/* Waits until every thread has had `holds` more holds. */
void locks_crowd_await(locks_crowd *crowd, int holds);

/* Fails if two were ever inside at once, a token did not grow, or a call failed. Returns the
 * clients' statistics, summed. */
lockcore_stats locks_crowd_stop(locks_crowd *crowd);

#endif
