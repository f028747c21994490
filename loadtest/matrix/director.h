/* Stages one cell: a private Redis, two instances, and the steps that a scenario is written in.
 *
 * Steps advance on what the instances tell and on what Redis shows. When a step finds that the
 * staging went astray, say because a starved machine let a lease end too soon, it spoils the take,
 * and all later steps do nothing. One thread a director; several may run side by side. */
#ifndef LOADTEST_MATRIX_DIRECTOR_H
#define LOADTEST_MATRIX_DIRECTOR_H

#include "common/cause.h"
#include "loadtest/matrix/evidence.h"
#include "loadtest/matrix/modes.h"

typedef struct director director;

/* What a scenario needs. Times are at pace 1. A lease or wait of 0 outlasts the time limit, and so
 * does B's lease: only the time that a scenario is about can run out. */
typedef struct {
    int64_t stock;
    bool one_instance; /* both buyers order from A */
    bool nested;       /* A really takes its lock twice, in every mode */
    int64_t lease_ms;  /* A's */
    int64_t wait_ms[BUYERS];
    int64_t limit_ms; /* for all the steps together */
} stage_setting;

typedef enum {
    TAKE_GOOD,
    TAKE_DOUBTFUL, /* a starved machine could explain it, but so could a faulty lock */
    TAKE_SPOILED
} take_quality;

typedef struct {
    const matrix_mode *mode;
    const stage_setting *setting;
    void (*steps)(director *);
    bool redis_store;
    int64_t pace; /* multiplies every time of the setting */
} take_plan;

/* Starts everything, runs the steps, audits the store and clears away. Unless the take is good,
 * `why` says what was amiss. Fails as the rig does. */
take_quality director_stage(const take_plan *plan, evidence *seen, cause *why);

/* The buyer sends its order, which runs freely. */
void step_order(director *self, buyer_id buyer);

/* The same, but the order will stop at `point`. For EVENT_GAP, a mode whose release has no gap
 * stops just before its release. */
void step_order_until(director *self, buyer_id buyer, event_kind point);

/* Waits for the order to stop, then strikes: with EVENT_STALLED only its thread stays there, and
 * EVENT_FROZEN and EVENT_KILLED hit its process. It must still have its lock at that moment. */
void step_strike(director *self, buyer_id buyer, event_kind fault);

/* Thaws the buyer's instance if need be, and lets its order go on. */
void step_resume(director *self, buyer_id buyer);

/* True once Redis holds no lock for A. False if the lock has no lease, or has outlived so many. */
bool step_await_lapse(director *self, int leases);

void step_await_answer(director *self, buyer_id buyer);

/* Waits until the order is answered or its guard makes it wait. */
void step_await_answer_or_wait(director *self, buyer_id buyer);

void step_restart_redis(director *self);

/* Ends the buyer's instance in good order, after which its release has surely reached Redis. */
void step_shut_down(director *self, buyer_id buyer);

/* Take the evidence's two looks at the lock. */
void step_look_before(director *self);
void step_look_after(director *self);

#endif
