#include <sched.h>

#include "common/random.h"
#include "tests/lockcore/locks.h"

enum {
    MOST_NAMES = 8,
    MOST_THREADS = 64
};

typedef struct {
    locks_crowd *crowd;
    lockcore_client *client;
    pthread_t thread;
    uint64_t seed;
    atomic_int holds;
} member;

struct locks_crowd {
    int names, threads_each, member_count;
    member members[MOST_THREADS];
    atomic_int inside[MOST_NAMES];
    _Atomic uint64_t last_token[MOST_NAMES];
    atomic_int overlaps, stale_tokens, failures;
    _Atomic int64_t stop_at;
};

const char *locks_crowd_name(int index)
{
    static const char *const names[MOST_NAMES] = {"a", "b", "c", "d", "}e", "{f}", "{}", "h"};
    return names[index];
}

static void *take_turns(void *argument)
{
    member *self = argument;
    locks_crowd *crowd = self->crowd;
    while (clock_now() < crowd->stop_at) {
        int name = (int)random_between(&self->seed, 0, crowd->names - 1);
        lockcore_lock *lock;
        if (lockcore_acquire(self->client, locks_crowd_name(name), 30000, &lock) != LOCKCORE_OK) {
            crowd->failures++;
            break;
        }
        uint64_t token = lockcore_token(lock);
        crowd->overlaps += crowd->inside[name]++ != 0;
        crowd->stale_tokens += atomic_exchange(&crowd->last_token[name], token) >= token;
        if (random_between(&self->seed, 0, 7) == 0)
            sched_yield();
        crowd->inside[name]--;
        crowd->failures += lockcore_release(lock) != LOCKCORE_OK;
        self->holds++;
    }
    return NULL;
}

locks_crowd *locks_crowd_start(const char *url, int clients, int threads_each, int names)
{
    ck_assert(clients * threads_each <= MOST_THREADS && names <= MOST_NAMES);
    locks_crowd *crowd = rig_allocate(locks_rig, sizeof *crowd);
    crowd->names = names;
    crowd->threads_each = threads_each;
    crowd->member_count = clients * threads_each;
    crowd->stop_at = clock_after_ms(60000);
    for (int i = 0; i < crowd->member_count; i++) {
        member *new = &crowd->members[i];
        new->crowd = crowd;
        new->seed = (uint64_t)i;
        new->client =
            i % threads_each == 0 ? locks_open(url, (lockcore_options){0}) : new[-1].client;
    }
    for (member *m = crowd->members; m < crowd->members + crowd->member_count; m++)
        ck_assert_int_eq(pthread_create(&m->thread, NULL, take_turns, m), 0);
    return crowd;
}

void locks_crowd_await(locks_crowd *crowd, int holds)
{
    int before[MOST_THREADS] = {0};
    for (int i = 0; i < crowd->member_count; i++)
        before[i] = crowd->members[i].holds;
    for (int i = 0; i < crowd->member_count; i++)
        WAIT_UNTIL(crowd->members[i].holds >= before[i] + holds);
}

lockcore_stats locks_crowd_stop(locks_crowd *crowd)
{
    lockcore_stats sum = {0};
    crowd->stop_at = 0;
    for (int i = 0; i < crowd->member_count; i++)
        pthread_join(crowd->members[i].thread, NULL);
    for (int i = 0; i < crowd->member_count; i += crowd->threads_each) {
        lockcore_stats stats = lockcore_statistics(crowd->members[i].client);
        sum.grants += stats.grants;
        sum.hand_overs += stats.hand_overs;
        sum.reconnects += stats.reconnects;
    }
    ck_assert_int_eq(crowd->overlaps, 0);
    ck_assert_int_eq(crowd->stale_tokens, 0);
    ck_assert_int_eq(crowd->failures, 0);
    return sum;
}
