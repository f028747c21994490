/* Which faults strike, where and for how long. No I/O and no clock: a seed fixes the whole
 * sequence. Plain values; one thread a schedule. */
#ifndef LOADTEST_SOAK_SCHEDULE_H
#define LOADTEST_SOAK_SCHEDULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SOAK_INSTANCES = 4,
    SOAK_SURVIVORS = 2, /* the first instances are never ended, so that a leak in them adds up */
    SOAK_LEASE_MS = 150,
    MOST_FAULTS_A_ROUND = 4,
    MOST_CARDS = 64,
    NO_INSTANCE = -1
};

/* Sentinel tells a client where the primary is, which leaves no place for a proxy. So the even
 * instances reach the primary through a proxy that follows it, and the odd ones ask Sentinel. */
static inline bool has_lock_proxy(int instance)
{
    return instance % 2 == 0;
}

typedef enum {
    FAULT_KILL,
    FAULT_RESTART,
    FAULT_FREEZE,
    FAULT_LOCK_RESTART,
    FAULT_LOCK_WIPE,
    FAULT_FAILOVER,
    FAULT_LOCK_DROP,
    FAULT_LOCK_DELAY,
    FAULT_LOCK_CUT,
    FAULT_STORE_KILL,
    FAULT_STORE_DROP,
    FAULT_STORE_DELAY,
    FAULT_STORE_CUT,
    FAULT_STORE_OUTAGE,
    FAULT_KINDS
} fault_kind;

typedef enum {
    TARGET_INSTANCE,
    TARGET_LOCK_SERVER,
    TARGET_LOCK_LINK,
    TARGET_STORE_SERVER,
    TARGET_STORE_LINK
} fault_target;

typedef struct {
    const char *name;  /* "lock-wipe" */
    const char *words; /* "lock server wiped" */
    fault_target target;
    int cards; /* how many of it are in a deck */
    bool ends_instance;
} fault_traits;

extern const fault_traits fault_kinds[FAULT_KINDS];

typedef struct {
    fault_kind kind;
    int instance;      /* or NO_INSTANCE, for a server */
    bool hits_replies; /* on a link: the replies suffer, so the requests still take effect */
    int64_t after_ms;  /* from the start of its round */
    int64_t lasts_ms;
    int64_t delay_ms; /* of each message on a slow link */
} fault;

/* Faults that overlap. No two have the same target, and one instance at least is left running. */
typedef struct {
    fault faults[MOST_FAULTS_A_ROUND];
    size_t count;
} fault_round;

/* Faults are dealt from a shuffled deck, so a short run meets every kind too. */
typedef struct {
    uint64_t random;
    bool redis_store;
    fault_kind deck[MOST_CARDS];
    size_t cards_left;
} schedule;

schedule schedule_start(uint64_t seed, bool redis_store);
fault_round schedule_next(schedule *self);

#endif
