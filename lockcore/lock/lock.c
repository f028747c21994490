/* The public calls on locks: who owns what, re-entry, and blocking. */
#include <stdlib.h>

#include "lockcore/lock/state.h"

/* Unlike a pthread_t, never given to a later thread. */
static uint64_t this_thread(void)
{
    static _Atomic uint64_t last;
    static _Thread_local uint64_t mine;
    if (mine == 0)
        mine = ++last;
    return mine;
}

static int64_t time_left(const lockcore_lock *lock)
{
    if (lock == NULL || redis_forked(lock->client->redis))
        return 0;
    /* Reading an expiry that has passed seals it, which no caller can see as a change. */
    union {
        const lc_expiry *given;
        lc_expiry *writable;
    } expiry = {&lock->expiry};
    return lc_expiry_left(expiry.writable, clock_now());
}

bool lockcore_held(const lockcore_lock *lock)
{
    return time_left(lock) > 0;
}

int64_t lockcore_lease_left_ms(const lockcore_lock *lock)
{
    return time_left(lock) / NS_PER_MS;
}

uint64_t lockcore_token(const lockcore_lock *lock)
{
    return lock == NULL ? 0 : lock->token;
}

lockcore_status lockcore_poll(const lockcore_lock *lock)
{
    lockcore_status status = lc_vet_client(lock == NULL ? NULL : lock->client);
    if (lock == NULL || status != LOCKCORE_OK)
        return status;
    status = lock->status;
    return status == LOCKCORE_OK && !lockcore_held(lock) ? LOCKCORE_LOST : status;
}

/* The timer may be late, so those who act on a hold look at the clock themselves. */
static void notice_loss(lc_line *line, int64_t now)
{
    if (line != NULL && line->holder != NULL && lc_expiry_left(&line->holder->expiry, now) == 0)
        lc_line_lose(line);
}

static lockcore_status reenter(lockcore_lock *lock)
{
    if (lock->status == LOCKCORE_LOST)
        return lc_fail(LOCKCORE_LOST, "the thread has lost this lock, and must release it first");
    if (lock->status != LOCKCORE_OK)
        return lc_fail(LOCKCORE_INVALID, "the thread has already requested this lock");
    lock->depth++;
    lock->client->stats.reentries++;
    return LOCKCORE_OK;
}

/* Under the mutex: re-enters the thread's lock for `name`, or puts a new one (depth 1) in line. */
static lockcore_status take_place(lockcore_client *client, const char *name, lc_patience patience,
                                  lc_listener listener, lockcore_lock **out)
{
    lc_key key;
    lockcore_status status = lc_key_of(name, &key);
    if (status != LOCKCORE_OK)
        return status;
    lc_line *line = lc_line_find(client, (redis_arg){key.text, key.size});
    if (line != NULL) {
        notice_loss(line, clock_now());
        lockcore_lock *own = lc_line_lock_of(line, this_thread());
        if (own != NULL) {
            status = reenter(own);
            *out = status == LOCKCORE_OK ? own : NULL;
            return status;
        }
    }
    lockcore_lock *lock = malloc(sizeof *lock);
    if (lock == NULL)
        return lc_fail_plainly(LOCKCORE_NO_MEMORY);
    *lock = (lockcore_lock){.client = client,
                            .owner = this_thread(),
                            .depth = 1,
                            .patience = patience,
                            .listener = listener};
    if (!lc_line_join(client, line, (redis_arg){key.text, key.size}, lock)) {
        free(lock);
        return lc_fail_plainly(LOCKCORE_NO_MEMORY);
    }
    *out = lock;
    return LOCKCORE_OK;
}

/* Under the mutex. */
static lockcore_status undo_one(lockcore_lock *lock, int64_t now)
{
    notice_loss(lock->line, now);
    bool lost = lock->status == LOCKCORE_LOST;
    if (--lock->depth == 0) {
        lc_line_part(lock, now);
        free(lock);
    }
    return lost ? LOCKCORE_LOST : LOCKCORE_OK;
}

static void leave_and_flush(lockcore_client *client)
{
    if (lc_leave(client))
        redis_flush(client->redis);
    else
        redis_flush_lazily(client->redis);
}

/* Frees a lock that was not granted, and says why it was not. */
static lockcore_status end_in_failure(lockcore_lock *lock)
{
    lockcore_client *client = lock->client;
    lockcore_status status = lock->status;
    cause why;
    if (status == LOCKCORE_PENDING) {
        status = LOCKCORE_UNREACHABLE;
        cause_set(&why, "Redis at %s did not answer in time", redis_address(client->redis));
    } else if (status == LOCKCORE_UNREACHABLE || status == LOCKCORE_DENIED) {
        why = client->trouble;
    } else {
        cause_set(&why, "%s", lockcore_strerror(status));
    }
    lc_line_part(lock, clock_now());
    free(lock);
    leave_and_flush(client);
    return lc_fail(status, why.text);
}

static lockcore_status await_grant(lockcore_lock *lock, int64_t deadline)
{
    lockcore_client *client = lock->client;
    if (!redis_wait(client->redis, &lock->flag, deadline)) {
        lc_enter(client);
        if (!lock->answered)
            return end_in_failure(lock);
        lc_leave(client);
        redis_wait(client->redis, &lock->flag, CLOCK_NEVER);
    }
    if (lock->token != 0)
        return LOCKCORE_OK;
    lc_enter(client);
    return end_in_failure(lock);
}

typedef struct {
    lc_patience patience;
    int64_t deadline;
} wait_limit;

static lockcore_status vet_wait(lockcore_client *client, int64_t wait_ms, wait_limit *limit)
{
    lockcore_status status = lc_vet_client(client);
    if (status != LOCKCORE_OK)
        return status;
    if (wait_ms == 0)
        *limit = (wait_limit){LC_WAITS_ONE_TRY, clock_after_ms(client->options.timeout_ms)};
    else if (wait_ms > 0)
        *limit = (wait_limit){LC_WAITS_BLOCKED, clock_after_ms(wait_ms)};
    else if (wait_ms == LOCKCORE_FOREVER)
        *limit = (wait_limit){LC_WAITS_BLOCKED, CLOCK_NEVER};
    else
        return lc_fail(LOCKCORE_INVALID, "wait_ms must be 0, positive or LOCKCORE_FOREVER");
    return LOCKCORE_OK;
}

static lockcore_status acquire(lockcore_client *client, const char *name, wait_limit limit,
                               lockcore_lock **out)
{
    lockcore_lock *lock = NULL;
    lc_enter(client);
    lockcore_status status = take_place(client, name, limit.patience, (lc_listener){0}, &lock);
    if (lock == NULL) {
        leave_and_flush(client);
        return status;
    }
    bool reentered = lock->depth > 1;
    lc_leave(client);
    if (!reentered)
        status = await_grant(lock, limit.deadline);
    if (status == LOCKCORE_OK)
        *out = lock;
    return status;
}

lockcore_status lockcore_acquire(lockcore_client *client, const char *name, int64_t wait_ms,
                                 lockcore_lock **out)
{
    if (out == NULL)
        return lc_fail(LOCKCORE_INVALID, "the place for the lock is NULL");
    *out = NULL;
    wait_limit limit = {0};
    lockcore_status status = vet_wait(client, wait_ms, &limit);
    return status == LOCKCORE_OK ? acquire(client, name, limit, out) : status;
}

/* Clears `out`, too. */
static lockcore_status vet_names(const char *const *names, size_t count, lockcore_lock **out)
{
    if (count > 0 && (names == NULL || out == NULL))
        return lc_fail(LOCKCORE_INVALID, "the names or the place for the locks is NULL");
    lockcore_status status = LOCKCORE_OK;
    for (size_t i = 0; i < count; i++) {
        lc_key key;
        out[i] = NULL;
        if (status == LOCKCORE_OK)
            status = lc_key_of(names[i], &key);
    }
    return status;
}

/* Under the mutex. */
static void undo_all(lockcore_lock **locks, size_t count)
{
    int64_t now = clock_now();
    for (size_t i = 0; i < count; i++) {
        if (locks[i] != NULL)
            undo_one(locks[i], now);
        locks[i] = NULL;
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(**(const char *const *const *)a, **(const char *const *const *)b);
}

lockcore_status lockcore_acquire_all(lockcore_client *client, const char *const *names,
                                     size_t count, int64_t wait_ms, lockcore_lock **out)
{
    wait_limit limit = {0};
    lockcore_status status = vet_names(names, count, out);
    if (status == LOCKCORE_OK)
        status = vet_wait(client, wait_ms, &limit);
    if (status != LOCKCORE_OK || count == 0)
        return status;
    const char *const **sorted = calloc(count, sizeof *sorted);
    if (sorted == NULL)
        return lc_fail_plainly(LOCKCORE_NO_MEMORY);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &names[i];
    qsort(sorted, count, sizeof *sorted, by_name);
    for (size_t i = 0; i < count && status == LOCKCORE_OK; i++)
        status = acquire(client, *sorted[i], limit, &out[sorted[i] - names]);
    free(sorted);

    for (size_t i = 0; i < count && status == LOCKCORE_OK; i++) {
        if (!lockcore_held(out[i]))
            status = lc_fail(LOCKCORE_LOST, "one lock was lost during the wait for another");
    }
    if (status != LOCKCORE_OK) {
        lc_enter(client);
        undo_all(out, count);
        leave_and_flush(client);
    }
    return status;
}

lockcore_status lockcore_request(lockcore_client *client, const char *const *names, size_t count,
                                 void (*on_change)(void *context), void *context,
                                 lockcore_lock **out)
{
    lockcore_status status = vet_names(names, count, out);
    if (status != LOCKCORE_OK || (status = lc_vet_client(client)) != LOCKCORE_OK)
        return status;
    lc_listener listener = {on_change, context};
    bool answered = false;
    lc_enter(client);
    for (size_t i = 0; i < count && status == LOCKCORE_OK; i++) {
        status = take_place(client, names[i], LC_WAITS_IN_BACKGROUND, listener, &out[i]);
        answered |= out[i] != NULL && out[i]->status != LOCKCORE_PENDING;
    }
    if (status != LOCKCORE_OK)
        undo_all(out, count);
    leave_and_flush(client);
    if (status == LOCKCORE_OK && answered && on_change != NULL)
        on_change(context);
    return status;
}

static lockcore_status vet_owner(const lockcore_lock *lock)
{
    lockcore_status status = lc_vet_client(lock == NULL ? NULL : lock->client);
    if (lock != NULL && status == LOCKCORE_OK && lock->owner != this_thread())
        return lc_fail_plainly(LOCKCORE_NOT_OWNER);
    return status;
}

lockcore_status lockcore_release_all(lockcore_lock *const *locks, size_t count)
{
    if (count == 0)
        return LOCKCORE_OK;
    if (locks == NULL)
        return lc_fail(LOCKCORE_INVALID, "the list of locks is NULL");
    for (size_t i = 0; i < count; i++) {
        lockcore_status status = vet_owner(locks[i]);
        if (status != LOCKCORE_OK)
            return status;
        if (locks[i]->client != locks[0]->client)
            return lc_fail(LOCKCORE_INVALID, "the locks belong to different clients");
    }
    lockcore_client *client = locks[0]->client;
    bool lost = false;
    lc_enter(client);
    int64_t now = clock_now();
    for (size_t i = 0; i < count; i++)
        lost |= undo_one(locks[i], now) == LOCKCORE_LOST;
    if (client->asks.queue != NULL || client->upkeep.queue != NULL)
        leave_and_flush(client);
    else
        lc_leave(client);
    return lost ? lc_fail_plainly(LOCKCORE_LOST) : LOCKCORE_OK;
}

lockcore_status lockcore_release(lockcore_lock *lock)
{
    return lockcore_release_all(&lock, 1);
}

lockcore_status lockcore_check(lockcore_lock *lock)
{
    lockcore_status status = lockcore_poll(lock);
    if (status == LOCKCORE_UNREACHABLE || status == LOCKCORE_DENIED) {
        lc_enter(lock->client);
        cause trouble = lock->client->trouble;
        leave_and_flush(lock->client);
        return lc_fail(status, trouble.text);
    }
    if (status != LOCKCORE_OK)
        return lc_fail_plainly(status);
    /* A granted lock keeps its line and claim, whose key, serial and number never change. */
    lockcore_client *client = lock->client;
    lc_line *line = lock->line;
    redis_result result;
    lc_call(client,
            (lc_step){LC_CHECK, lc_line_key(line), lock->claim->serial, lock->claim->number},
            &result);
    cause why;
    status = lc_read_answer(&result, 0, &why).status;
    redis_result_free(&result);
    if (status == LOCKCORE_BUSY) {
        lc_enter(client);
        if (line->holder == lock)
            lc_line_lose(line);
        leave_and_flush(client);
    }
    if (!lockcore_held(lock))
        return lc_fail_plainly(LOCKCORE_LOST);
    return status == LOCKCORE_OK ? status : lc_fail(status, why.text);
}
