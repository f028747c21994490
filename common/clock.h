/* Monotonic time. Every instant and deadline in the project is nanoseconds on this clock, which
 * all processes of a machine share. Any thread may call. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define CLOCK_NEVER INT64_MAX
#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

int64_t clock_now(void);

/* The instant `ms` from now; CLOCK_NEVER if that is out of range. */
int64_t clock_after_ms(int64_t ms);

/* A timeout for poll(): rounded up, 0 once `deadline` has passed, -1 for CLOCK_NEVER. */
int clock_ms_until(int64_t deadline);

/* Signals do not cut these short. */
void clock_sleep_until(int64_t instant);
void clock_sleep_ms(int64_t ms);

/* pthread_cond_wait with a deadline, for a condition with default attributes. False on timeout. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

static inline int64_t clock_earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t clock_later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

#endif
