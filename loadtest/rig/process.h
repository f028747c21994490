/* Child processes. Each leads a process group of its own, which is killed once the child has been
 * seen to end. Standard input is /dev/null; output goes to files. See rig.h for the rules. */
#ifndef LOADTEST_RIG_PROCESS_H
#define LOADTEST_RIG_PROCESS_H

#include <sys/types.h>

#include "loadtest/rig/rig.h"

typedef struct rig_process rig_process;

/* A status is the exit code, or 128 plus the signal that ended the process, or this. */
enum {
    RIG_STILL_RUNNING = -1
};

/* The full path of a program. The project's own are found beside the running program, or two
 * folders above a test program; all others on PATH. A name with a slash is taken as it is. */
const char *rig_program(rig *r, const char *name);

/* Starts rig_program(arguments[0]). `environment` (or NULL) holds "NAME=value" to set and "NAME"
 * to unset; inherited STOCKLOCK_* and LOCKCORE_* variables are cleared first. */
rig_process *rig_spawn(rig *r, const char *const *arguments, const char *const *environment);

/* Runs `function` in a forked child; its result is the exit code. Fork before this process starts
 * threads (a lockcore client, a proxy): ThreadSanitizer forbids new threads in the child otherwise.
 * The child must not use Check's assertions, nor start things on its parent's rig. */
rig_process *rig_fork(rig *r, int (*function)(void *), void *argument);

/* Zeroed memory that stays shared with the children forked afterwards. */
void *rig_shared_memory(rig *r, size_t size);

pid_t rig_pid(const rig_process *process);

/* Neither ended nor frozen. */
bool rig_running(rig_process *process);

/* These do nothing to a process that has ended. */
void rig_signal(rig_process *process, int signal);
void rig_freeze(rig_process *process); /* SIGSTOP; returns once every thread has stopped */
void rig_thaw(rig_process *process);   /* SIGCONT */
void rig_kill(rig_process *process);   /* SIGKILL; returns once it is gone */

/* The status, after waiting at most `ms` (0 only looks). */
int rig_wait_ms(rig_process *process, int64_t ms);

/* The status. Fails if the process runs on for 100 s. rig_terminate() sends SIGTERM first. */
int rig_wait(rig_process *process);
int rig_terminate(rig_process *process);

/* All of standard output or error so far; valid until the same call on the same process. */
const char *rig_output(rig_process *process);
const char *rig_errors(rig_process *process);

/* Waits until either stream holds `text`. False if the process ends or patience runs out first. */
bool rig_await_text(rig_process *process, const char *text);

typedef struct {
    int status;
    const char *output, *errors;
} rig_result;

/* rig_spawn(), then rig_wait(). */
rig_result rig_run(rig *r, const char *const *arguments, const char *const *environment);

typedef struct {
    int64_t resident_bytes, cpu_ms, descriptors, threads;
} rig_usage;

/* Zeroes for a process that has ended. */
rig_usage rig_usage_of(pid_t pid);

#endif
