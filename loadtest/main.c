/* stocklock: picks the command. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/flags.h"
#include "loadtest/commands.h"
#include "loadtest/rig/rig.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *about;
} commands[] = {
    {"compare", compare_main, "run the same sale under several locks, on private servers"},
    {"up", up_main, "keep a private shop running, and print curl lines to try"},
    {"load", load_main, "load running instances, then audit them"},
    {"matrix", matrix_main, "stage every fault against every lock"},
    {"bench", bench_main, "measure each speed goal, and audit every run"},
    {"soak", soak_main, "sell under random faults, then check the history"},
    {NULL, NULL, NULL},
};

static void print_help(FILE *out)
{
    fputs("Usage: stocklock COMMAND [OPTION]...\n\n"
          "Sells from several stocklockd instances at once, and checks what was sold.\n\n",
          out);
    for (const struct command *each = commands; each->name != NULL; each++)
        fprintf(out, "  %-9s %s\n", each->name, each->about);
    fputs("\n'stocklock COMMAND --help' lists a command's options. The exit code is 0 if the\n"
          "promise held, 1 if it broke, 2 for bad usage, and 3 if the run could not tell.\n",
          out);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    for (const struct command *each = commands; each->name != NULL; each++)
        if (strcmp(argv[1], each->name) == 0)
            return each->run(argc - 1, argv + 1);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0)
        print_help(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("stocklock " STOCKLOCK_VERSION);
    else
        flags_refuse(&(flag_set){.command = "stocklock"}, "unknown command '%s'", argv[1]);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    /* If it were inherited as ignored, children would vanish without a status. */
    signal(SIGCHLD, SIG_DFL);
    int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        rig_fail("cannot write the result: %s", strerror(errno));
    return status;
}
