/* A small process that kills the command's process group when the run itself cannot: because it
 * was killed, or is frozen while its lease runs out. Main thread only.
 *
 * It lives in a process group of its own, so a signal to the run's job does not reach it. */
#ifndef LOCKCORE_CLI_WARDEN_H
#define LOCKCORE_CLI_WARDEN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int lifeline;                    /* the warden sees it close when the run dies */
    struct cli_warden_watch *shared; /* mapped in the run, the warden and the unborn command */
} cli_warden;

/* False with errno set. */
bool cli_warden_start(cli_warden *self, int64_t stop_at);

/* For the command's process, between fork and exec: puts the group that it leads under watch.
 * False if it is too late to start. */
bool cli_warden_admit(const cli_warden *self);

void cli_warden_postpone(const cli_warden *self, int64_t stop_at);

/* Ends the warden and leaves the group alone. Returns whether the deadline had struck. */
bool cli_warden_dismiss(cli_warden *self);

#endif
