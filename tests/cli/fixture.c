#include "tests/cli/fixture.h"

#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

rig *cli_rig;
rig_redis *cli_redis;

static void set_up(void)
{
    /* A shell ignores these for a test program that it runs in the background. */
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    cli_rig = rig_open();
    cli_redis = rig_redis_start(cli_rig, NULL);
    char *programs = dirname(rig_format(cli_rig, "%s", rig_program(cli_rig, "lockcore")));
    setenv("PATH", rig_format(cli_rig, "%s:%s", programs, getenv("PATH")), 1);
    setenv("REDIS", rig_redis_url(cli_redis), 1);
    ck_assert_int_eq(chdir(rig_folder(cli_rig)), 0);
}

TCase *cli_test_case(Suite *suite, const char *name)
{
    TCase *added = test_case(suite, name);
    tcase_add_checked_fixture(added, set_up, NULL);
    return added;
}

rig_process *cli_spawn(const char *script)
{
    const char *server = rig_format(cli_rig, "LOCKCORE_REDIS=%s", rig_redis_url(cli_redis));
    return rig_spawn(cli_rig, RIG_LIST("sh", "-c", script), RIG_LIST(server));
}

rig_result cli_shell(const char *script)
{
    rig_process *shell = cli_spawn(script);
    int status = rig_wait(shell);
    return (rig_result){status, rig_output(shell), rig_errors(shell)};
}

static bool read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "r");
    if (file == NULL)
        return false;
    bool whole = fgets(line, size, file) != NULL && strchr(line, '\n') != NULL;
    fclose(file);
    return whole;
}

pid_t cli_pid_in(const char *file)
{
    char line[32];
    WAIT_UNTIL(read_line(file, line, sizeof line));
    return (pid_t)strtol(line, NULL, 10);
}

char cli_state_of(pid_t pid)
{
    char path[32], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (!read_line(path, line, sizeof line) || strrchr(line, ')')[2] == 'Z')
        return 'X';
    return strrchr(line, ')')[2];
}

bool cli_status_shows(const char *name, const char *text)
{
    rig_result result = cli_shell(rig_format(cli_rig, "lockcore status '%s'", name));
    ck_assert_msg(result.status == 0, "%s", result.errors);
    return strstr(result.output, text) != NULL;
}
