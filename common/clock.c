#include "common/clock.h"

#include <errno.h>
#include <limits.h>
#include <time.h>

static struct timespec to_timespec(int64_t instant)
{
    return (struct timespec){.tv_sec = instant / NS_PER_S, .tv_nsec = instant % NS_PER_S};
}

int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_after_ms(int64_t ms)
{
    int64_t now = clock_now();
    return ms >= (CLOCK_NEVER - now) / NS_PER_MS ? CLOCK_NEVER : now + ms * NS_PER_MS;
}

int clock_ms_until(int64_t deadline)
{
    if (deadline == CLOCK_NEVER)
        return -1;
    int64_t left = clock_later(deadline - clock_now(), 0);
    return (int)clock_earlier((left + NS_PER_MS - 1) / NS_PER_MS, INT_MAX);
}

void clock_sleep_until(int64_t instant)
{
    struct timespec until = to_timespec(instant);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}

void clock_sleep_ms(int64_t ms)
{
    clock_sleep_until(clock_after_ms(ms));
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    if (deadline == CLOCK_NEVER)
        return pthread_cond_wait(condition, mutex) == 0;
    struct timespec until = to_timespec(deadline);
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}
