/* A Redis for each test of the `lockcore` command, and shell scripts run against it. */
#ifndef TESTS_CLI_FIXTURE_H
#define TESTS_CLI_FIXTURE_H

#include "loadtest/rig/redis.h"
#include "tests/support/suite.h"

extern rig *cli_rig;
extern rig_redis *cli_redis;

/* Its tests run in a scratch folder, with `lockcore` on PATH and the server's URL in $REDIS. */
TCase *cli_test_case(Suite *suite, const char *name);

/* `sh -c script`, with LOCKCORE_REDIS set. Start a script with "exec" to signal the run itself. */
rig_process *cli_spawn(const char *script);
rig_result cli_shell(const char *script);

/* Waits until a script has written a process id and a newline to the file. */
pid_t cli_pid_in(const char *file);

/* The state letter in /proc, or 'X' for a process that has ended, reaped or not. */
char cli_state_of(pid_t pid);

/* Whether `lockcore status NAME` prints `text`. */
bool cli_status_shows(const char *name, const char *text);

#endif
