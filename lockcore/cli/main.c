#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lockcore/cli/cli.h"

static const char usage[] = "Usage: lockcore run [OPTION]... NAME -- COMMAND...\n"
                            "       lockcore status [OPTION]... NAME\n"
                            "\n"
                            "  run      run a command while holding a lock in Redis\n"
                            "  status   show a lock's holder, the lease left and the waiters\n"
                            "\n"
                            "'lockcore run --help' and 'lockcore status --help' say more.\n";

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    if (strcmp(word, "run") == 0)
        return cli_run(argc - 1, argv + 1);
    if (strcmp(word, "status") == 0)
        return cli_status(argc - 1, argv + 1);
    if (strcmp(word, "--version") == 0) {
        puts("lockcore " STOCKLOCK_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    cli_complain("the first word must be 'run' or 'status'");
    fputs(usage, stderr);
    return EXIT_USAGE;
}
