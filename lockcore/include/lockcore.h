/* lockcore: a reentrant, renewed, fenced and fair lock on Redis. pkg-config name: lockcore.
 *
 * Threads: a client is shared by all threads. A lock's owner is one thread of one client.
 * Errors:  calls return a status, and lockcore_last_error() has the cause in words. The library
 *          never prints, exits, installs a signal handler or raises SIGPIPE.
 * Safety:  a lease can end while its holder is paused, so what the lock protects must refuse
 *          outdated writes itself. docs/lockcore.md has the guarantees and their assumptions. */
#ifndef LOCKCORE_H
#define LOCKCORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define LOCKCORE_FOREVER INT64_C(-1)
#define LOCKCORE_NAME_MAX 512

typedef enum {
    LOCKCORE_OK = 0,
    LOCKCORE_BUSY,        /* taken by another */
    LOCKCORE_UNREACHABLE, /* Redis did not answer in time, or could not take the write */
    LOCKCORE_LOST,        /* the hold ended without a release */
    LOCKCORE_PENDING,     /* lockcore_poll() only: Redis has not answered yet */
    LOCKCORE_DENIED,      /* a password, ACL rule, certificate or foreign key is in the way */
    LOCKCORE_BAD_URL,
    LOCKCORE_INVALID,   /* a bad name, wait or option, or a NULL */
    LOCKCORE_NOT_OWNER, /* the calling thread does not own this lock */
    LOCKCORE_FORKED,    /* the client was opened before a fork(); open one in the child */
    LOCKCORE_NO_MEMORY
} lockcore_status;

typedef struct lockcore_client lockcore_client;
typedef struct lockcore_lock lockcore_lock;

/* Runs on a thread of the library's choosing, perhaps inside one of its calls, and never after
 * lockcore_close() has returned. It must be quick, and take no mutex that is held around a call to
 * lockcore. Of lockcore it may call only lockcore_token(), lockcore_held(), lockcore_poll() and
 * lockcore_lease_left_ms(). `name` is valid during the call. */
typedef void lockcore_callback(void *context, const char *name, uint64_t token);

/* Zero means the default everywhere. Strings are copied. */
typedef struct {
    int64_t lease_ms;     /* 10,000; from 100 up to a day */
    int64_t max_hold_ms;  /* a hold is lost this long after its grant; no limit by default */
    int64_t timeout_ms;   /* how long an open, a single try or a check waits for Redis; 2,000 */
    bool no_renewal;      /* every hold ends with its first lease */
    bool no_replica_wait; /* grant without waiting for a replica to acknowledge */
    const char *ca_file;  /* PEM file of a private CA for rediss://, instead of the system's */
    lockcore_callback *on_loss;    /* once for each hold that is lost */
    lockcore_callback *on_renewal; /* each time Redis has confirmed a renewal */
    void *context;                 /* for both callbacks */
} lockcore_options;

/* Connects. `options` may be NULL. On failure *out is NULL. */
lockcore_status lockcore_open(const char *url, const lockcore_options *options,
                              lockcore_client **out);

/* Releases what is still held, waits for releases under way (timeout_ms at most), and frees the
 * client and its locks. No other thread may be using it. NULL is ignored. */
void lockcore_close(lockcore_client *client);

/* Takes `name` (1 to LOCKCORE_NAME_MAX bytes; copied) for the calling thread. `wait_ms` is 0 to try
 * once, or LOCKCORE_FOREVER. The owner acquires again at once and keeps its token, unless its hold
 * is lost (LOCKCORE_LOST). Release once for each success. On failure *out is NULL. A wait that runs
 * out gives BUSY or UNREACHABLE, whichever was last known; DENIED ends any wait at once. */
lockcore_status lockcore_acquire(lockcore_client *client, const char *name, int64_t wait_ms,
                                 lockcore_lock **out);

/* Takes all of `names` or none, in an order that cannot deadlock with another such call. out[i]
 * is the lock for names[i]; release each. A name may repeat. */
lockcore_status lockcore_acquire_all(lockcore_client *client, const char *const *names,
                                     size_t count, int64_t wait_ms, lockcore_lock **out);

/* Undoes one acquire, or withdraws a request. The last release is sent at once but not awaited,
 * and frees `lock`, also when it returns LOCKCORE_LOST. LOCKCORE_NOT_OWNER changes nothing. */
lockcore_status lockcore_release(lockcore_lock *lock);

/* The same for many locks of one client, in one write. Returns the first status that is not OK. */
lockcore_status lockcore_release_all(lockcore_lock *const *locks, size_t count);

/* The fencing token: greater for each new holder of the name. Any thread may call. */
uint64_t lockcore_token(const lockcore_lock *lock);

/* No I/O; once a hold has been false, it is false for good. Any thread may call. */
bool lockcore_held(const lockcore_lock *lock);

/* How long lockcore_held() stays true without a further renewal, rounded down; 0 if it is false.
 * Up to date when on_renewal runs. No I/O. Any thread may call. */
int64_t lockcore_lease_left_ms(const lockcore_lock *lock);

/* Asks Redis whether the hold still stands: OK, LOST, UNREACHABLE or DENIED.
 * For a request not yet granted it answers as lockcore_poll() does, and leaves the cause in
 * lockcore_last_error(). */
lockcore_status lockcore_check(lockcore_lock *lock);

/* For event loops: joins the line for each name, in one write, and does not wait. The calling
 * thread owns out[i], which stands in line (through outages too) until it is granted or released.
 * `on_change(context)` runs after lockcore_poll() would give a new answer for any of them. It is
 * bound by the rules of lockcore_callback, may run before this call returns, and may still run
 * after the release. Unlike lockcore_acquire_all(), each name is granted on its own. A name that
 * the thread has requested and not been granted cannot be requested or acquired again. */
lockcore_status lockcore_request(lockcore_client *client, const char *const *names, size_t count,
                                 void (*on_change)(void *context), void *context,
                                 lockcore_lock **out);

/* Where a lock stands, without I/O: PENDING, BUSY (in line behind another), UNREACHABLE or DENIED
 * (still trying), OK (held) or LOST. */
lockcore_status lockcore_poll(const lockcore_lock *lock);

typedef struct {
    bool held;
    char holder[128]; /* host name, process id and client id */
    uint64_t token;   /* of the grant; hand-overs inside the holder's process count on from it */
    int64_t lease_left_ms;
    size_t waiters; /* processes in line */
} lockcore_info;

/* Asks Redis who holds `name`. Changes nothing. */
lockcore_status lockcore_inspect(lockcore_client *client, const char *name, lockcore_info *out);

/* Counts since the client was opened. */
typedef struct {
    uint64_t grants;     /* holds begun, hand-overs included */
    uint64_t hand_overs; /* holds passed between this client's threads without asking Redis */
    uint64_t reentries;
    uint64_t renewals;
    uint64_t losses;
    uint64_t reconnects;
} lockcore_stats;

lockcore_stats lockcore_statistics(lockcore_client *client);

/* A static sentence for `status`. */
const char *lockcore_strerror(lockcore_status status);

/* The cause of the calling thread's last failure, never with a password in it. Valid until that
 * thread's next call. */
const char *lockcore_last_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
