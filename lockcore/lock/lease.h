/* What a holder may believe about its lease, and when it must renew. No I/O and no clock: instants
 * arrive as arguments. */
#ifndef LOCKCORE_LOCK_LEASE_H
#define LOCKCORE_LOCK_LEASE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t length;
    int64_t longest_hold; /* 0 for no limit */
    bool renews;
} lc_terms;

typedef struct {
    int64_t valid_until; /* Redis keeps the lock at least this long */
    int64_t hold_ends;   /* the longest hold */
    int64_t renew_at;
} lc_lease;

typedef enum {
    LC_LEASE_STANDS,
    LC_LEASE_RENEW,
    LC_LEASE_OVER
} lc_lease_verdict;

/* Redis made the grant some time after `asked_at`. False if too little of it is left to use. */
bool lc_lease_begin(lc_lease *lease, const lc_terms *terms, int64_t asked_at, int64_t now);

/* A thread's hold starts; the longest hold counts from here. */
void lc_lease_start_hold(lc_lease *lease, const lc_terms *terms, int64_t now);

/* Redis confirmed the hold some time after `asked_at`. A lease that is over stays over. */
void lc_lease_confirm(lc_lease *lease, const lc_terms *terms, int64_t asked_at, int64_t now);

/* Says RENEW once; then confirm, or set renew_at to try again. */
lc_lease_verdict lc_lease_step(lc_lease *lease, int64_t now);

int64_t lc_lease_end(const lc_lease *lease);

/* When lc_lease_step() next has something to say. */
int64_t lc_lease_due(const lc_lease *lease);

/* A lease's end as any thread may read it. Whoever sees it pass zeroes it, so that a renewal on
 * another thread cannot bring back a hold that was already reported lost. */
typedef struct {
    _Atomic int64_t at;
} lc_expiry;

/* The time left, or 0. */
int64_t lc_expiry_left(lc_expiry *expiry, int64_t now);

/* False if it was seen to pass. */
bool lc_expiry_move(lc_expiry *expiry, int64_t to);

#endif
