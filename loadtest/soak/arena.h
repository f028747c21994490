/* The shop that a soak torments, and the faults as real acts on it. See rig.h for the rules; one
 * thread calls.
 *
 *     instances 0, 2 -- a proxy each --+
 *     instances 1, 3 -- via Sentinel --+-- the lock server: a primary, a replica, three sentinels
 *     all four ---------- a SQLite file, or a proxy each and a durable Redis */
#ifndef LOADTEST_SOAK_ARENA_H
#define LOADTEST_SOAK_ARENA_H

#include "loadtest/rig/proxy.h"
#include "loadtest/rig/sentinel.h"
#include "loadtest/rig/shop.h"
#include "loadtest/soak/schedule.h"

typedef struct past_process {
    rig_process *process;
    struct past_process *next;
} past_process;

typedef struct {
    rig_proxy *lock_link, *store_link; /* either may be NULL */
    past_process *past;                /* the processes that were ended, oldest first */
    cause death;                       /* empty unless it ended in a way that it should not */
} arena_seat;

typedef struct {
    rig *rig;
    rig_sentinel *lock_group;
    rig_redis *lock_primary, *store; /* `store` is NULL on SQLite */
    rig_shop *shop;
    arena_seat seats[SOAK_INSTANCES]; /* beside shop->instances */
} arena;

typedef struct {
    fault what;
    int64_t began_at, healed_at;
} struck_fault;

arena *arena_start(rig *r, const char *lock, bool redis_store);

/* Performs a round, each fault on a thread of its own, and returns when all are healed. `struck`
 * gets one entry for each. An instance that is asked to stop has `patience_ms` to do so. */
void arena_strike(arena *self, const fault_round *round, int64_t patience_ms, struck_fault *struck);

/* How an instance ended without being killed, or failed to stop cleanly; NULL if none did. */
const char *arena_death(arena *self);

#endif
