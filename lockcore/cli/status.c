#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lockcore/cli/cli.h"

static int print_info(lockcore_info *info)
{
    printf("state: %s\n", info->held ? "held" : "free");
    if (info->held) {
        cli_make_printable(info->holder);
        printf("holder: %s\ntoken: %" PRIu64 "\nlease left: %" PRId64 " ms\n", info->holder,
               info->token, info->lease_left_ms);
    }
    printf("waiters: %zu\n", info->waiters);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : cli_fail_system("write the status");
}

int cli_status(int argc, char **argv)
{
    const char *url = CLI_DEFAULT_REDIS;
    lockcore_options options = {0};
    const flag flags[] = {cli_redis_flag(&url), cli_ca_file_flag(&options.ca_file), {0}};
    const flag_set set = {
        .command = "lockcore status",
        .operands = "NAME",
        .about = "Shows who holds the lock NAME, the lease left, and how many processes wait.\n"
                 "LOCKCORE_REDIS and LOCKCORE_CA_FILE stand for the options.",
        .environment = CLI_ENVIRONMENT,
        .flags = flags};
    int first = flags_parse(&set, argc, argv);
    const char *name = cli_only_name(&set, argc - first, argv + first);

    lockcore_client *client;
    lockcore_info info;
    lockcore_status status = lockcore_open(url, &options, &client);
    if (status == LOCKCORE_OK)
        status = lockcore_inspect(client, name, &info);
    int code = status == LOCKCORE_OK ? print_info(&info) : cli_fail(status);
    lockcore_close(client);
    return code;
}
