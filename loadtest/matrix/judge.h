/* The pass conditions. Pure: they see the evidence, and not which lock it came from. */
#ifndef LOADTEST_MATRIX_JUDGE_H
#define LOADTEST_MATRIX_JUDGE_H

#include "common/cause.h"
#include "loadtest/matrix/evidence.h"

typedef enum {
    CELL_UNCLEAR, /* the run could not tell */
    CELL_NOT_APPLICABLE,
    CELL_OK,
    CELL_OVERSOLD, /* this and those below are failures */
    CELL_STUCK,
    CELL_STOLEN,
    CELL_DEADLOCK,
    CELL_MISCOUNTED, /* replies, orders and stock disagree in some other way */
    CELL_OUTCOMES
} cell_outcome;

typedef struct {
    cell_outcome outcome;
    cause reason;
    size_t wrong_event; /* of a failure: the index of the event at which it went wrong */
} judgement;

const char *cell_outcome_name(cell_outcome outcome);
bool cell_outcome_is_failure(cell_outcome outcome);

/* Every buyer whose instance lives is served while stock lasts, and no more is sold than there was.
 * The other conditions end with this one. */
judgement judge_sales(const evidence *seen);

/* The lock that A left behind when it was killed (`before`) does not keep B out (`after`). */
judgement judge_recovery(const evidence *seen);

/* B's lock (`before`) outlives A's release (`after`). */
judgement judge_successor(const evidence *seen);

/* A does not wait for a lock that it holds. */
judgement judge_reentry(const evidence *seen);

#endif
