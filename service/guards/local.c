/* local: a reentrant mutex in the process.
 * Each instance has its own, so the same race happens between them (scenario: instances). */
#include "service/guards/kind.h"

#include <pthread.h>
#include <time.h>

#include "common/clock.h"
#include "service/stage.h"

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static try_result try_acquire(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    (void)self, (void)hold, (void)why;
    if (pthread_mutex_trylock(&mutex) == 0)
        return TRY_GRANTED;
    stage_note("waiting", STAGE_NO_DETAIL);

    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t nanoseconds = until.tv_nsec + clock_ms_until(deadline) * NS_PER_MS;
    until.tv_sec += nanoseconds / NS_PER_S;
    until.tv_nsec = nanoseconds % NS_PER_S;
    return pthread_mutex_timedlock(&mutex, &until) == 0 ? TRY_GRANTED : TRY_BUSY;
}

static void release(guard *self, guard_hold *hold)
{
    (void)self, (void)hold;
    pthread_mutex_unlock(&mutex);
}

const guard_kind guard_local = {try_acquire, release, .reentrant = true};
