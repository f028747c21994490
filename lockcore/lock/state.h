/* A client's insides, all under its one mutex unless marked.
 *
 *   lock.c     the calls on locks      a lock is one thread's wait or hold
 *   line.c     threads, for one name   a line has one claim for all of its threads
 *   claim.c    this process and Redis  a claim is one acquisition, with an id of its own
 *   outbox.c   claims into scripts     answers go back up the same way
 *   lock.lua   processes, for one name */
#ifndef LOCKCORE_LOCK_STATE_H
#define LOCKCORE_LOCK_STATE_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "lockcore/lock/agenda.h"
#include "lockcore/lock/lease.h"
#include "lockcore/lock/protocol.h"
#include "lockcore/lock/turn.h"

/* The pause before a step that failed is sent again. */
#define LC_RETRY_PAUSE (25 * NS_PER_MS)

typedef struct lc_line lc_line;
typedef struct lc_claim lc_claim;

typedef struct {
    void (*call)(void *context);
    void *context;
} lc_listener;

typedef enum {
    LC_WAITS_ONE_TRY,
    LC_WAITS_BLOCKED,
    LC_WAITS_IN_BACKGROUND
} lc_patience;

struct lockcore_lock {
    /* Any thread reads these without the mutex. */
    lockcore_client *client;
    uint64_t owner;
    _Atomic lockcore_status status;
    _Atomic uint64_t token;
    lc_expiry expiry;

    lc_line *line;   /* NULL once its wait has failed */
    lc_claim *claim; /* once granted */
    uint64_t ticket; /* its order of arrival */
    size_t depth;
    lc_patience patience;
    lc_listener listener;
    bool answered; /* a blocked thread's flag has been raised, or is about to be */
    redis_flag flag;
    lockcore_lock *prev, *next, *next_to_wake;
};

struct lc_line {
    lockcore_client *client;
    size_t users; /* locks and claims that point here */
    lockcore_lock *holder, *waiting, *lost;
    lockcore_status standing; /* what those who wait are told */
    lc_turn turn;
    lc_claim *claim;  /* asks for those who wait, or holds for the holder */
    lc_claim *former; /* the last to be given up, until Redis has confirmed that */
    UT_hash_handle hh;
    size_t key_size;
    char key[];
};

typedef enum {
    LC_CLAIM_ASKING,
    LC_CLAIM_HOLDING,
    LC_CLAIM_LOST,
    LC_CLAIM_LEAVING,
    LC_CLAIM_GONE
} lc_claim_state;

typedef struct {
    lc_claim *queue;
    size_t queued, under_way; /* steps */
} lc_lane;

struct lc_claim {
    lc_agenda_item alarm; /* first, so that an item is its claim */
    lc_line *line;
    lc_claim_state state;
    size_t users; /* one until it is gone, and one for each step under way */
    uint64_t serial, number;
    lc_lease lease;

    uint64_t asks; /* sent so far */
    int64_t asked_at;
    bool awaits_answer; /* to an ask; there is one at a time */
    bool left_a_trace;  /* Redis may know this id */
    bool trusts_push;   /* a pushed grant needs no second trip to Redis */
    bool prompted;      /* the answer that it awaits is already out of date */
    uint64_t pushed_number;
    int64_t give_up_at; /* on telling Redis that it left */

    bool travels_alone;
    lc_lane *lane; /* while queued */
    lc_claim *prev, *next;
};

struct lockcore_client {
    /* Read-only once open. */
    redis_client *redis;
    lockcore_options options;
    lc_terms terms;
    lc_caller caller;

    pthread_mutex_t mutex; /* adaptive: it is held for less time than a sleep takes */
    lc_line *lines;
    lc_agenda agenda;
    lc_lane asks, upkeep;
    bool renewal_queued; /* upkeep must not wait for asks then, which may wait for a replica */
    size_t claim_count;
    uint64_t last_serial, last_ticket;
    bool hears_pushes, closing;
    redis_flag all_gone; /* raised while closing, when the last claim is */
    cause trouble;       /* the latest */
    lockcore_stats stats;

    /* Told once the mutex is free, so that they do not wake only to wait for it. */
    lockcore_lock *to_wake, *last_to_wake;
    lc_listener to_tell;
};

static inline redis_arg lc_line_key(const lc_line *line)
{
    return (redis_arg){line->key, line->key_size};
}

/* ---- client.c ---- */

void lc_enter(lockcore_client *client);

/* Unlocks, after handing what is queued to the connections. Outside their callbacks, follow it with
 * a flush or a wait. True if somebody is waiting for a reply. */
bool lc_leave(lockcore_client *client);

/* Sends one step and waits for it. Not under the mutex. End `result` with redis_result_free(). */
void lc_call(lockcore_client *client, lc_step step, redis_result *result);

/* ---- errors.c: these set lockcore_last_error(), and need no mutex ---- */

lockcore_status lc_fail(lockcore_status status, const char *text);
lockcore_status lc_fail_plainly(lockcore_status status);
lockcore_status lc_vet_client(const lockcore_client *client);

typedef struct {
    char text[LC_PREFIX_SIZE + LOCKCORE_NAME_MAX];
    size_t size;
} lc_key;

/* Vets `name` and makes its key. */
lockcore_status lc_key_of(const char *name, lc_key *key);

/* ---- line.c ---- */

lc_line *lc_line_find(lockcore_client *client, redis_arg key);

/* The lock that `owner` holds, awaits or has lost there, or NULL. */
lockcore_lock *lc_line_lock_of(lc_line *line, uint64_t owner);

/* Puts `lock` at the end of the line for `key`; `line` is NULL if there is none yet. It may be
 * answered at once. False if memory ran out. */
bool lc_line_join(lockcore_client *client, lc_line *line, redis_arg key, lockcore_lock *lock);

/* Ends the lock's wait or hold for good. The caller frees it. */
void lc_line_part(lockcore_lock *lock, int64_t now);

/* The holder's hold has ended without a release. */
void lc_line_lose(lc_line *line);

/* Undoes one `users++`. */
void lc_line_drop(lc_line *line);

/* News from the line's claim. With `ends_a_try`, those who only try once are answered. */
void lc_line_granted(lc_line *line, int64_t now);
void lc_line_renewed(lc_line *line);
void lc_line_not_yet(lc_line *line, lockcore_status standing, bool ends_a_try);
void lc_line_start_over(lc_line *line, lockcore_status standing);

/* ---- claim.c ---- */

/* Starts asking Redis for the line's lock. NULL if memory ran out. */
lc_claim *lc_claim_start(lc_line *line);

/* A thread's hold begins. Returns its end. */
int64_t lc_claim_start_hold(lc_claim *claim, int64_t now);

/* Stops renewing, but leaves the lock in Redis. */
void lc_claim_lose(lc_claim *claim);

/* Releases the lock or leaves Redis's line. The caller must not use the claim again. */
void lc_claim_leave(lc_claim *claim, int64_t now);

/* Has a claim that asks or holds find out anew where it stands. */
void lc_claim_refresh(lc_claim *claim);

void lc_claim_due(lc_claim *claim, int64_t now);
void lc_claim_pushed(lc_claim *claim, uint64_t number, int64_t now);

/* A step on its way, which keeps its claims alive. */
typedef struct {
    lc_claim *claim;
    lc_claim *passenger; /* a claim whose release travels with it, or NULL */
    lc_verb verb;
} lc_errand;

/* Says what a queued claim needs now. Each errand ends in one lc_claim_answered(). */
lc_step lc_claim_next_step(lc_claim *claim, int64_t now, lc_errand *errand);
void lc_claim_answered(const lc_errand *errand, const lc_answer *answer, int64_t sent_at,
                       int64_t now);

/* Frees a claim that is leaving, without telling Redis. */
void lc_claim_forget(lc_claim *claim);

/* ---- outbox.c ---- */

void lc_outbox_add(lc_claim *claim);
void lc_outbox_remove(lc_claim *claim);

/* Turns queued claims into script calls, unless it pays to let more gather. */
void lc_outbox_send(lockcore_client *client);

#endif
