/* A process's turn with a lock: which of its threads may have it from one grant, and their tokens.
 * A turn serves the threads that were waiting at the grant, so a later one never passes another
 * process. No I/O and no clock. */
#ifndef LOCKCORE_LOCK_TURN_H
#define LOCKCORE_LOCK_TURN_H

#include <stddef.h>

#include "common/clock.h"

#define LC_TOKENS_PER_GRANT 1024
#define LC_LONGEST_TURN (2 * NS_PER_MS)

typedef struct {
    uint64_t token;       /* the current holder's */
    uint64_t last_ticket; /* of the last thread that was waiting at the grant */
    int64_t ends;
} lc_turn;

static inline lc_turn lc_turn_begin(uint64_t number, uint64_t last_ticket, int64_t now)
{
    return (lc_turn){number * LC_TOKENS_PER_GRANT, last_ticket, now + LC_LONGEST_TURN};
}

/* Moves on to the thread with `ticket`. False if the lock must go back to Redis instead. */
static inline bool lc_turn_hand_over(lc_turn *turn, uint64_t ticket, int64_t now)
{
    if (ticket > turn->last_ticket || now >= turn->ends ||
        (turn->token + 1) % LC_TOKENS_PER_GRANT == 0)
        return false;
    turn->token++;
    return true;
}

#endif
