/* `lockcore run`, typed into an interactive bash on a pseudo-terminal. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cli/fixture.h"

#define CTRL_C "\003"
#define CTRL_Z "\032"

static int keyboard;
static char screen[1 << 16];
static size_t shown, matched;

static void type(const char *keys)
{
    ck_assert_int_eq(write(keyboard, keys, strlen(keys)), strlen(keys));
}

/* Waits for `text` behind the last thing expected. */
static void expect(const char *text)
{
    int64_t give_up_at = clock_after_ms(20000);
    while (strstr(screen + matched, text) == NULL) {
        ck_assert_msg(clock_now() < give_up_at, "no '%s' on the screen:\n%s", text, screen);
        ssize_t count = read(keyboard, screen + shown, sizeof screen - 1 - shown);
        if (count > 0)
            shown += count;
        else
            clock_sleep_ms(2);
    }
    matched = strstr(screen + matched, text) - screen + strlen(text);
}

/* The shell and its jobs are hung up when the test ends and the keyboard closes. */
static void open_shell(void)
{
    keyboard = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    ck_assert(keyboard >= 0 && grantpt(keyboard) == 0 && unlockpt(keyboard) == 0);
    const char *device = ptsname(keyboard);
    setenv("LOCKCORE_REDIS", rig_redis_url(cli_redis), 1);
    if (fork() == 0) {
        setsid();
        int terminal = open(device, O_RDWR);
        for (int standard = 0; standard < 3; standard++)
            dup2(terminal, standard);
        execlp("env", "env", "--default-signal", "PS1=ready>", "HISTFILE=", "TERM=dumb", "LC_ALL=C",
               "bash", "--norc", "--noediting", "-i", NULL);
        _exit(127);
    }
    rig_write_file(cli_rig, "ask", "echo asking; read -r word < /dev/tty; echo \"got $word\"");
    expect("ready>");
}

static const char *const askers[] = {
    "lockcore run job -- sh ask\n",
    "lockcore run job -- sh ask | cat\n",
    "lockcore run job -- lockcore run other -- sh ask < /dev/null\n",
};

START_TEST(the_command_reads_the_terminal)
{
    type(askers[_i]);
    expect("asking");
    type("hello\n");
    expect("got hello");
    expect("ready>");
}
END_TEST

START_TEST(the_calling_script_gets_the_terminal_back)
{
    type("sh -c 'lockcore run job -- true; sh ask'\n");
    expect("asking");
    type("hello\n");
    expect("got hello");
}
END_TEST

START_TEST(a_pager_behind_the_command_keeps_the_terminal)
{
    type("lockcore run job -- sh -c 'echo; until [ -e end ]; do sleep 0.01; done' |"
         " (read -r _; sh ask; touch end)\n");
    expect("asking");
    type("hello\n");
    expect("got hello");
    expect("ready>");
}
END_TEST

static const char *const redirections[] = {"", "< /dev/null"};

START_TEST(ctrl_c_ends_the_command_and_the_calling_script)
{
    rig_write_file(cli_rig, "script",
                   rig_format(cli_rig,
                              "lockcore run job -- sh -c 'echo $$ > pid; exec sleep 60' %s; exit 5",
                              redirections[_i]));
    type("bash script\n");
    pid_t command = cli_pid_in("pid");
    type(CTRL_C);
    expect("ready>");
    type("echo status $?\n");
    expect("status 130");
    ck_assert_int_eq(cli_state_of(command), 'X');
    ck_assert(cli_status_shows("job", "state: free"));
}
END_TEST

START_TEST(ctrl_z_suspends_and_fg_resumes)
{
    type(rig_format(cli_rig, "lockcore run job -- sh ask %s\n", redirections[_i]));
    expect("asking");
    type(CTRL_Z);
    expect("Stopped");
    expect("ready>");
    type("fg\n");
    expect("sh ask");
    type("hello\n");
    expect("got hello");
}
END_TEST

START_TEST(a_background_run_stops_when_its_command_reads)
{
    type("lockcore run job -- sh ask & echo $! > pid\n");
    pid_t run = cli_pid_in("pid");
    WAIT_UNTIL(cli_state_of(run) == 'T');
    type("wait; fg\nhello\n");
    expect("got hello");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore run: terminal");
    TCase *tests = cli_test_case(suite, "terminal");
    tcase_add_checked_fixture(tests, open_shell, NULL);
    tcase_add_loop_test(tests, the_command_reads_the_terminal, 0, sizeof askers / sizeof *askers);
    tcase_add_test(tests, the_calling_script_gets_the_terminal_back);
    tcase_add_test(tests, a_pager_behind_the_command_keeps_the_terminal);
    tcase_add_loop_test(tests, ctrl_c_ends_the_command_and_the_calling_script, 0, 2);
    tcase_add_loop_test(tests, ctrl_z_suspends_and_fg_resumes, 0, 2);
    tcase_add_test(tests, a_background_run_stops_when_its_command_reads);
    return suite;
}
