/* What the subcommands of `lockcore` share. Main thread only. */
#ifndef LOCKCORE_CLI_CLI_H
#define LOCKCORE_CLI_CLI_H

#include <lockcore.h>

#include "common/flags.h"

/* Far from the small codes that commands use; the last two are the shell's. */
enum {
    CLI_EXIT_UNREACHABLE = 69,
    CLI_EXIT_SYSTEM = 71,
    CLI_EXIT_BUSY = 75,
    CLI_EXIT_LOST = 76,
    CLI_EXIT_DENIED = 77,
    CLI_EXIT_CANNOT_RUN = 126,
    CLI_EXIT_NOT_FOUND = 127
};

#define CLI_DEFAULT_REDIS "redis://127.0.0.1:6379"
#define CLI_ENVIRONMENT "LOCKCORE_"

/* Each returns the exit code. argv[0] is the subcommand. */
int cli_run(int argc, char **argv);
int cli_status(int argc, char **argv);

flag cli_redis_flag(const char **url);
flag cli_ca_file_flag(const char **file);

/* Exits with EXIT_USAGE unless `operands` are exactly one name that a lock can have. */
const char *cli_only_name(const flag_set *set, int count, char **operands);

/* One line on standard error. */
void cli_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports the failure of this thread's last lockcore call, and returns its exit code. */
int cli_fail(lockcore_status status);

/* Reports errno after "cannot ACTION", and returns CLI_EXIT_SYSTEM. */
int cli_fail_system(const char *action);

/* Replaces control characters, so that a name cannot forge a line or steer a terminal. */
void cli_make_printable(char *text);

#endif
