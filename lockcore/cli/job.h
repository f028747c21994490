/* The command of a run. It leads a process group of its own, so that all of it can be ended; this
 * file makes it behave, towards signals and the terminal, as if it were still in the caller's.
 * Main thread only. */
#ifndef LOCKCORE_CLI_JOB_H
#define LOCKCORE_CLI_JOB_H

#include "lockcore/cli/events.h"
#include "lockcore/cli/warden.h"

typedef struct {
    pid_t pid;
    int terminal;     /* the controlling terminal, or -1 */
    bool interactive; /* it gets the terminal without having to ask */
    bool ended;
    int status;        /* from waitpid(), once it has ended */
    bool had_terminal; /* when it ended; then the keyboard's signals reached it alone */
} cli_job;

/* False with errno set. A command that cannot be run says so itself, and exits with 126 or 127. */
bool cli_job_start(cli_job *self, char *const *argv, char *const *environment,
                   const cli_events *events, const cli_warden *warden);

/* Acts on a signal that the run received. If the command was suspended, so is the run, and the
 * call lasts until it is continued. */
void cli_job_take_signal(cli_job *self, int number);

/* Whether any process of the group is left. */
bool cli_job_lingers(const cli_job *self);

/* SIGKILL for the whole group. */
void cli_job_kill(const cli_job *self);

/* Takes the terminal back. */
void cli_job_finish(cli_job *self);

#endif
