/* `lockcore run` and `lockcore status` when nothing goes wrong with the lock. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cli/fixture.h"

#define HOLD_JOB "exec lockcore run job -- sh -c 'echo $$ > pid; exec sleep 60'"

static const struct {
    const char *script;
    int status;
    const char *output, *complaint;
} endings[] = {
    {"lockcore run job -- sh -c 'exit 7'", 7, "", ""},
    {"echo in | lockcore run job -- cat", 0, "in\n", ""},
    {"lockcore run job -- echo --wait-ms -- --help", 0, "--wait-ms -- --help\n", ""},
    {"lockcore run -- -job -- echo dash", 0, "dash\n", ""},
    {"lockcore run 'späť {x} $y' --lease-ms 5000 -- echo odd", 0, "odd\n", ""},
    {"env --ignore-signal=CHLD lockcore run job -- sh -c 'exit 7'", 7, "", ""},
    {"nohup lockcore run job -- sh -c 'kill -HUP $PPID $$; echo on'", 0, "on\n", ""},
    {"lockcore run job -- sh -c 'ls /proc/$$/fd' >a; sh -c 'ls /proc/$$/fd' >b; diff a b", 0, "",
     ""},
    {"lockcore run job -- ./missing", 127, "", "'./missing': No such file"},
    {"lockcore run job -- /", 126, "", "'/': Permission denied"},
    {"lockcore run job true", 2, "", "then --"},
    {"lockcore run a b -- true", 2, "", "exactly one NAME"},
    {"lockcore run '' -- true", 2, "", "1 to 512 bytes"},
    {"lockcore run --lease-ms 99 job -- true", 2, "", "--lease-ms"},
    {"lockcore run --redis http://x job -- true", 2, "", "lockcore: "},
    {"lockcore run --redis unix://$PWD/none job -- echo ran", 69, "", "lockcore: "},
    {"lockcore status --redis unix://$PWD/none job", 69, "", "lockcore: "},
    {"lockcore walk", 2, "", "'run' or 'status'"},
};

START_TEST(ends_as_documented_and_frees_the_lock)
{
    rig_result result = cli_shell(endings[_i].script);
    ck_assert_msg(result.status == endings[_i].status, "%d: %s", result.status, result.errors);
    ck_assert_str_eq(result.output, endings[_i].output);
    ck_assert_msg(strstr(result.errors, endings[_i].complaint), "%s", result.errors);
    ck_assert(cli_status_shows("job", "state: free\nwaiters: 0\n"));
}
END_TEST

START_TEST(runs_exclude_each_other_and_tokens_grow)
{
    rig_write_file(cli_rig, "count", "0");
    rig_result result = cli_shell("for i in 1 2 3 4 5 6 7 8; do lockcore run job -- "
                                  "sh -c 'n=$(cat count); sleep 0.02; echo $((n + 1)) > count; "
                                  "echo $LOCKCORE_TOKEN >> tokens'"
                                  " & done; wait; sort -cnu tokens && cat count");
    ck_assert_str_eq(result.output, "8\n");
}
END_TEST

START_TEST(gives_up_on_a_held_lock)
{
    rig_process *holder = cli_spawn(HOLD_JOB);
    cli_pid_in("pid");
    int64_t started = clock_now();
    rig_result result =
        cli_shell(rig_format(cli_rig, "lockcore run --wait-ms %d job -- echo ran", _i * 200));
    ck_assert_int_eq(result.status, 75);
    ck_assert_str_eq(result.output, "");
    ck_assert_ptr_nonnull(strstr(result.errors, "held by another"));
    ck_assert_int_ge(clock_now() - started, _i * 200 * NS_PER_MS);
    rig_terminate(holder);
}
END_TEST

START_TEST(status_shows_the_line_and_a_signal_leaves_it)
{
    rig_process *holder = cli_spawn(HOLD_JOB);
    cli_pid_in("pid");
    rig_process *leaver = cli_spawn("exec lockcore run job -- echo ran");
    rig_process *stayer = cli_spawn("exec lockcore run job -- echo ran");
    WAIT_UNTIL(cli_status_shows("job", "waiters: 2"));
    ck_assert(cli_status_shows("job", rig_format(cli_rig, "%d", rig_pid(holder))));
    ck_assert(cli_status_shows("job", "lease left: "));

    ck_assert_int_eq(rig_terminate(leaver), 128 + SIGTERM);
    ck_assert_str_eq(rig_output(leaver), "");
    ck_assert(cli_status_shows("job", "waiters: 1"));
    rig_terminate(holder);
    ck_assert_int_eq(rig_wait(stayer), 0);
    ck_assert_str_eq(rig_output(stayer), "ran\n");
}
END_TEST

static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

START_TEST(passes_signals_on_and_holds_until_the_command_ends)
{
    rig_process *run = cli_spawn(rig_format(
        cli_rig,
        "ulimit -c 0; exec lockcore run job -- sh -c "
        "'trap \"lockcore status job; exit 9\" %d; echo $$ > pid; while :; do sleep 0.05; done'",
        signals[_i]));
    cli_pid_in("pid");
    rig_signal(run, signals[_i]);
    ck_assert_int_eq(rig_wait(run), 9);
    ck_assert_ptr_nonnull(strstr(rig_output(run), "state: held"));
}
END_TEST

START_TEST(dies_by_the_signal_that_ended_the_command)
{
    int status = system("exec lockcore run --redis $REDIS job -- sh -c 'kill -USR1 $$'");
    ck_assert(WIFSIGNALED(status));
    ck_assert_int_eq(WTERMSIG(status), SIGUSR1);
    ck_assert(cli_status_shows("job", "state: free"));
}
END_TEST

START_TEST(children_of_a_killed_command_do_not_outlast_the_lock)
{
    rig_write_file(cli_rig, "stubborn", "trap '' TERM; echo $$ > pid; exec sleep 60");
    rig_process *run = cli_spawn("exec lockcore run job -- sh -c 'sh stubborn; :'");
    pid_t child = cli_pid_in("pid");
    ck_assert_int_eq(rig_terminate(run), 128 + SIGTERM);
    ck_assert_int_eq(cli_state_of(child), 'X');
}
END_TEST

START_TEST(a_command_that_exits_may_leave_a_daemon)
{
    ck_assert_int_eq(cli_shell("lockcore run job -- sh -c 'sleep 60 & echo $! > pid'").status, 0);
    pid_t daemon = cli_pid_in("pid");
    ck_assert(cli_status_shows("job", "state: free"));
    ck_assert_int_ne(cli_state_of(daemon), 'X');
    kill(daemon, SIGKILL);
}
END_TEST

START_TEST(takes_a_password_from_the_environment_and_never_shows_it)
{
    rig_redis_do(cli_redis, "CONFIG SET requirepass sesame");
    static const char script[] =
        "LOCKCORE_REDIS=redis://:%s@${REDIS#redis://} lockcore run job -- true";
    ck_assert_int_eq(cli_shell(rig_format(cli_rig, script, "sesame")).status, 0);
    rig_result refused = cli_shell(rig_format(cli_rig, script, "barley"));
    ck_assert_int_eq(refused.status, 77);
    ck_assert_ptr_null(strstr(refused.errors, "barley"));
}
END_TEST

START_TEST(puts_no_password_into_the_commands_environment)
{
    rig_redis_do(cli_redis, "CONFIG SET requirepass sesame");
    setenv("GUARDED", rig_format(cli_rig, "127.0.0.1:%d/2", rig_redis_port(cli_redis)), 1);
    rig_result shown = cli_shell("lockcore run --redis redis://:sesame@$GUARDED job -- env");
    ck_assert_ptr_nonnull(strstr(
        shown.output, rig_format(cli_rig, "LOCKCORE_REDIS=redis://%s\n", getenv("GUARDED"))));
    ck_assert_ptr_null(strstr(shown.output, "sesame"));
    /* One that the caller put there stays, for nested runs. */
    rig_result nested = cli_shell("LOCKCORE_REDIS=redis://:sesame@$GUARDED "
                                  "lockcore run job -- lockcore run --wait-ms 0 job -- true");
    ck_assert_msg(nested.status == 0, "%s", nested.errors);
}
END_TEST

START_TEST(a_missing_right_ends_the_wait)
{
    rig_redis_do(cli_redis, "ACL SETUSER guest on >pass ~other:* +@all");
    rig_result refused =
        cli_shell("lockcore run --redis redis://guest:pass@${REDIS#redis://} job -- true");
    ck_assert_int_eq(refused.status, 77);
    ck_assert_msg(strstr(refused.errors, "NOPERM"), "%s", refused.errors);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore run");
    TCase *tests = cli_test_case(suite, "run");
    tcase_add_loop_test(tests, ends_as_documented_and_frees_the_lock, 0,
                        sizeof endings / sizeof *endings);
    tcase_add_test(tests, runs_exclude_each_other_and_tokens_grow);
    tcase_add_loop_test(tests, gives_up_on_a_held_lock, 0, 2);
    tcase_add_test(tests, status_shows_the_line_and_a_signal_leaves_it);
    tcase_add_loop_test(tests, passes_signals_on_and_holds_until_the_command_ends, 0,
                        sizeof signals / sizeof *signals);
    tcase_add_test(tests, dies_by_the_signal_that_ended_the_command);
    tcase_add_test(tests, children_of_a_killed_command_do_not_outlast_the_lock);
    tcase_add_test(tests, a_command_that_exits_may_leave_a_daemon);
    tcase_add_test(tests, takes_a_password_from_the_environment_and_never_shows_it);
    tcase_add_test(tests, puts_no_password_into_the_commands_environment);
    tcase_add_test(tests, a_missing_right_ends_the_wait);
    return suite;
}
