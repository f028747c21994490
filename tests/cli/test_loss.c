/* Whatever happens to the lock or to `lockcore run`, the command does not run on unlocked. */
#include <signal.h>
#include <string.h>

#include "loadtest/rig/proxy.h"
#include "tests/cli/fixture.h"

/* The grandchild ignores what can be ignored, and outlasts WAIT_UNTIL unless it is killed. */
static rig_process *start_work(const char *run)
{
    rig_write_file(cli_rig, "work", "trap '' TERM HUP INT; sleep 40 & echo $! > pid; wait");
    return cli_spawn(rig_format(cli_rig, "exec %s -- sh work", run));
}

static void assert_reports_loss(rig_process *run)
{
    ck_assert_int_eq(rig_wait(run), 76);
    ck_assert_ptr_nonnull(strstr(rig_errors(run), "lost the lock 'job'"));
}

START_TEST(a_loss_kills_the_whole_group)
{
    rig_process *run = start_work("lockcore run --lease-ms 1500 job");
    pid_t grandchild = cli_pid_in("pid");
    rig_redis_do(cli_redis, "FLUSHALL");
    WAIT_UNTIL(cli_state_of(grandchild) == 'X');
    assert_reports_loss(run);
}
END_TEST

START_TEST(a_loss_reaches_through_a_run_of_another_name)
{
    rig_redis *other = rig_redis_start(cli_rig, NULL);
    rig_process *run = start_work(
        rig_format(cli_rig, "lockcore run --lease-ms 1500 job -- lockcore run --redis %s inner",
                   rig_redis_url(other)));
    pid_t grandchild = cli_pid_in("pid");
    rig_redis_do(cli_redis, "FLUSHALL");
    WAIT_UNTIL(cli_state_of(grandchild) == 'X');
    assert_reports_loss(run);
}
END_TEST

/* First Redis goes silent, then the run itself is frozen. A rival that gets the lock must find the
 * old command dead already. */
START_TEST(the_command_is_dead_before_the_next_holder_starts)
{
    rig_proxy *proxy = rig_proxy_start(cli_rig, rig_redis_port(cli_redis));
    rig_process *run = start_work(
        rig_format(cli_rig, "lockcore run --redis %s --lease-ms 2500 job", rig_proxy_url(proxy)));
    cli_pid_in("pid");
    if (_i == 0)
        rig_proxy_silence(proxy);
    else
        rig_freeze(run);
    rig_result rival =
        cli_shell("lockcore run job -- sh -c 'cat /proc/$(cat pid)/cmdline; echo .'");
    ck_assert_str_eq(rival.output, ".\n");
    rig_proxy_restore(proxy);
    rig_thaw(run);
    assert_reports_loss(run);
}
END_TEST

/* First the run alone, then its whole job, as a shell or timeout(1) would. */
START_TEST(killing_the_run_kills_the_whole_group)
{
    rig_process *run = start_work("lockcore run --lease-ms 60000 job");
    pid_t grandchild = cli_pid_in("pid");
    kill(_i == 0 ? rig_pid(run) : -rig_pid(run), SIGKILL);
    WAIT_UNTIL(cli_state_of(grandchild) == 'X');
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore run: loss");
    TCase *tests = cli_test_case(suite, "loss");
    tcase_add_test(tests, a_loss_kills_the_whole_group);
    tcase_add_test(tests, a_loss_reaches_through_a_run_of_another_name);
    tcase_add_loop_test(tests, the_command_is_dead_before_the_next_holder_starts, 0, 2);
    tcase_add_loop_test(tests, killing_the_run_kills_the_whole_group, 0, 2);
    return suite;
}
