/* Turns cues and looks at Redis into evidence: whose order a cue belongs to, and when a lock left
 * its owner. No I/O. Start from a value that is zeroed but for `seen`, `mode` and `nested`. */
#ifndef LOADTEST_MATRIX_WITNESS_H
#define LOADTEST_MATRIX_WITNESS_H

#include "loadtest/matrix/evidence.h"
#include "loadtest/matrix/modes.h"

typedef enum {
    ORDER_UNSENT,
    ORDER_OUTSIDE, /* before its acquire or after its release */
    ORDER_INSIDE,
    ORDER_LEAVING /* its release has begun */
} order_phase;

typedef struct {
    int instance;
    int64_t lease_ms;
    order_phase phase;
    bool waiting, stopped, finished;
    int64_t passed_at; /* when it was last let past a point */
    sighting lock;     /* held while the lock in Redis is this order's */
} order_progress;

typedef struct {
    evidence *seen;
    const matrix_mode *mode;
    bool nested;
    bool overflowed; /* events were left out */
    order_progress orders[BUYERS];
} witness;

void witness_record(witness *self, matrix_event event);

/* Records what an instance told. Returns whose order it was, or NOBODY. */
buyer_id witness_cue(witness *self, int instance, matrix_event event);

/* Notes whether the lock is still its owner's. `locker`, or NOBODY, has just said that it locked.
 */
void witness_lock(witness *self, const sighting *now, buyer_id locker);

#endif
