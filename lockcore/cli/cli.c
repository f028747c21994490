#include "lockcore/cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

flag cli_redis_flag(const char **url)
{
    return (flag){.name = "redis", .value = "URL", .help = "the lock server", .text = url};
}

flag cli_ca_file_flag(const char **file)
{
    return (flag){
        .name = "ca-file", .value = "FILE", .help = "a private CA for rediss://", .text = file};
}

const char *cli_only_name(const flag_set *set, int count, char **operands)
{
    if (count != 1)
        flags_refuse(set, "needs exactly one NAME, and got %d", count);
    size_t length = strlen(operands[0]);
    if (length == 0 || length > LOCKCORE_NAME_MAX)
        flags_refuse(set, "NAME takes 1 to %d bytes, not %zu", LOCKCORE_NAME_MAX, length);
    return operands[0];
}

void cli_make_printable(char *text)
{
    for (; *text != '\0'; text++)
        if (iscntrl((unsigned char)*text))
            *text = '?';
}

void cli_complain(const char *format, ...)
{
    char line[2 * LOCKCORE_NAME_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    cli_make_printable(line);
    fprintf(stderr, "lockcore: %s\n", line);
}

int cli_fail(lockcore_status status)
{
    const char *why = lockcore_last_error();
    cli_complain("%s", *why != '\0' ? why : lockcore_strerror(status));
    switch (status) {
    case LOCKCORE_BUSY:
        return CLI_EXIT_BUSY;
    case LOCKCORE_UNREACHABLE:
        return CLI_EXIT_UNREACHABLE;
    case LOCKCORE_LOST:
        return CLI_EXIT_LOST;
    case LOCKCORE_DENIED:
        return CLI_EXIT_DENIED;
    case LOCKCORE_BAD_URL:
    case LOCKCORE_INVALID:
        return EXIT_USAGE;
    default:
        return CLI_EXIT_SYSTEM;
    }
}

int cli_fail_system(const char *action)
{
    cli_complain("cannot %s: %s", action, strerror(errno));
    return CLI_EXIT_SYSTEM;
}
