/* The one place where `lockcore run` sleeps: until a signal, news from the library, or a deadline.
 * Main thread only, except for cli_events_wake(). */
#ifndef LOCKCORE_CLI_EVENTS_H
#define LOCKCORE_CLI_EVENTS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int signals;
    int wakes;
    sigset_t original_mask; /* for the command */
} cli_events;

/* Blocks the signals that a run passes on, so call it before any thread exists. The descriptors
 * last as long as the process. False with errno set. */
bool cli_events_open(cli_events *self);

/* Ends the current or the next wait. `events` is a cli_events. Any thread may call. */
void cli_events_wake(void *events);

/* Returns the signal that arrived, or 0. */
int cli_events_wait(const cli_events *self, int64_t deadline);

/* Whether the signal is one of the three by which a terminal stops a job. */
bool cli_is_stop_signal(int number);

/* Lets a blocked signal do to this process what it does by default, without a core dump. With
 * `whole_group`, the rest of the process group gets it too. After a stop, it returns whether the
 * process really slept: the kernel does not stop a job that no shell could continue. */
bool cli_suffer_signal(int number, bool whole_group);

#endif
