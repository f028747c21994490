#include "lockcore/redis/seats.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"

enum {
    SEATS_PER_ROW = 32 /* the bits of a futex's wake-up mask */
};

/* A futex for each row. It counts wake-ups, so that a thread about to sleep misses none. */
static atomic_uint wake_ups[REDIS_SEAT_ROWS];

int redis_my_seat(void)
{
    static atomic_uint taken;
    static _Thread_local int seat = -1;
    if (seat < 0)
        seat = (int)(taken++ % (REDIS_SEAT_ROWS * SEATS_PER_ROW));
    return seat;
}

static uint32_t bit_of(int seat)
{
    return UINT32_C(1) << (seat % SEATS_PER_ROW);
}

void redis_sit_until(const atomic_int *word, int wanted, int64_t deadline)
{
    int seat = redis_my_seat();
    atomic_uint *futex = &wake_ups[seat / SEATS_PER_ROW];
    struct timespec until = {.tv_sec = deadline / NS_PER_S, .tv_nsec = deadline % NS_PER_S};
    for (unsigned seen = *futex; *word != wanted; seen = *futex)
        if (syscall(SYS_futex, futex, FUTEX_WAIT_BITSET_PRIVATE, seen,
                    deadline == CLOCK_NEVER ? NULL : &until, NULL, bit_of(seat)) != 0 &&
            errno != EINTR && errno != EAGAIN)
            return;
}

void redis_seats_add(redis_seats *seats, int seat)
{
    seats->rows[seat / SEATS_PER_ROW] |= bit_of(seat);
}

void redis_seats_wake(const redis_seats *seats)
{
    for (int row = 0; row < REDIS_SEAT_ROWS; row++) {
        if (seats->rows[row] == 0)
            continue;
        wake_ups[row]++;
        syscall(SYS_futex, &wake_ups[row], FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
                seats->rows[row]);
    }
}
