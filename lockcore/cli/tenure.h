/* A run's right to go on: a hold of its own, or one inherited from an enclosing run. An inherited
 * hold is neither renewed nor released, only watched. Main thread only. */
#ifndef LOCKCORE_CLI_TENURE_H
#define LOCKCORE_CLI_TENURE_H

#include <lockcore.h>

#include "lockcore/cli/events.h"

/* The caller fills the first three. */
typedef struct {
    lockcore_client *client;
    const char *name;
    int64_t lease_ms;

    lockcore_lock *lock; /* NULL if the hold is inherited */
    uint64_t token;
    int64_t stop_at;   /* the command must be dead by then, which is before the lease ends */
    int64_t review_at; /* when cli_tenure_review() is due, if the library brings no news */
} cli_tenure;

/* Inherits the hold or waits for it. Returns 0 once it stands, else an exit code after a message;
 * or, if a signal ended the wait, that signal's number negated. */
int cli_tenure_begin(cli_tenure *self, int64_t wait_ms, cli_events *events);

/* Brings stop_at and review_at up to date. False if the command must end now. */
bool cli_tenure_review(cli_tenure *self);

/* Releases a hold of its own or leaves the line. False if that hold was lost. */
bool cli_tenure_end(cli_tenure *self);

#endif
