/* Where threads sleep so that one system call can wake many. Woken one by one, each would take the
 * waker's core while the rest slept on. Any thread may call anything. */
#ifndef LOCKCORE_REDIS_SEATS_H
#define LOCKCORE_REDIS_SEATS_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    REDIS_SEAT_ROWS = 16
};

/* Zeroed means empty. */
typedef struct {
    uint32_t rows[REDIS_SEAT_ROWS];
} redis_seats;

/* The calling thread's, from 0. Threads that share a seat only wake each other in vain. */
int redis_my_seat(void);

/* Returns once *word is `wanted`, or the deadline has passed. Whoever changes the word must then
 * wake this thread's seat. */
void redis_sit_until(const atomic_int *word, int wanted, int64_t deadline);

void redis_seats_add(redis_seats *seats, int seat);
void redis_seats_wake(const redis_seats *seats);

#endif
