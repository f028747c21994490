/* Runs inside runs. */
#include <stdlib.h>
#include <string.h>

#include "common/random.h"
#include "lockcore/cli/heritage.h"
#include "tests/cli/fixture.h"

static const char *const nestings[] = {
    "lockcore run --wait-ms 0 job",
    "lockcore run other -- lockcore run --wait-ms 0 job",
    "lockcore run --wait-ms 0 job -- lockcore run --wait-ms 0 job",
    "lockcore run --redis $REDIS/0 --wait-ms 0 job",
};

START_TEST(inherits_the_token_and_does_not_release)
{
    rig_write_file(cli_rig, "outer",
                   rig_format(cli_rig,
                              "set -e; [ \"$(%s -- printenv LOCKCORE_TOKEN)\" = $LOCKCORE_TOKEN ]\n"
                              "lockcore status job | grep -x \"token: $LOCKCORE_TOKEN\"",
                              nestings[_i]));
    rig_result result =
        cli_shell("unset LOCKCORE_REDIS; lockcore run --redis $REDIS job -- sh outer");
    ck_assert_msg(result.status == 0, "%d: %s", result.status, result.errors);
    ck_assert(cli_status_shows("job", "state: free"));
}
END_TEST

START_TEST(both_runs_outlast_the_lease)
{
    rig_result result =
        cli_shell("lockcore run --lease-ms 2000 job -- lockcore run job -- sleep 2.5");
    ck_assert_msg(result.status == 0, "%d: %s", result.status, result.errors);
}
END_TEST

START_TEST(finds_the_ca_file_from_another_folder)
{
    rig_redis *secure = rig_redis_start(cli_rig, &(rig_redis_options){.tls = true});
    setenv("SECURE", rig_redis_url(secure), 1);
    setenv("CA", rig_redis_ca_file(secure), 1);
    rig_result result =
        cli_shell("cp \"$CA\" ca.pem; lockcore run --redis $SECURE --ca-file ca.pem "
                  "job -- sh -c 'cd /; lockcore run --wait-ms 0 job -- true'");
    ck_assert_msg(result.status == 0, "%d: %s", result.status, result.errors);
}
END_TEST

START_TEST(inherits_nothing_on_another_server)
{
    setenv("OTHER", rig_redis_url(rig_redis_start(cli_rig, NULL)), 1);
    rig_process *holder =
        cli_spawn("exec lockcore run --redis $OTHER job -- sh -c 'echo $$ > pid; exec sleep 60'");
    cli_pid_in("pid");
    rig_result result =
        cli_shell("lockcore run job -- lockcore run --redis $OTHER --wait-ms 0 job -- true");
    ck_assert_int_eq(result.status, 75);
    rig_terminate(holder);
}
END_TEST

START_TEST(inherits_nothing_from_a_stale_environment)
{
    cli_shell("lockcore run job -- sh -c 'export -p | grep LOCKCORE_ > stale'");
    rig_result alone = cli_shell(". ./stale; lockcore run job -- lockcore status job");
    ck_assert_ptr_nonnull(strstr(alone.output, "state: held"));

    rig_process *holder =
        cli_spawn("exec lockcore run job -- sh -c 'echo $$ > pid; exec sleep 60'");
    cli_pid_in("pid");
    ck_assert_int_eq(cli_shell(". ./stale; lockcore run --wait-ms 0 job -- true").status, 75);
    rig_terminate(holder);
}
END_TEST

START_TEST(a_nested_run_that_outlives_the_hold_is_ended)
{
    rig_write_file(cli_rig, "outer",
                   "setsid lockcore run job -- sh -c 'echo $$ > pid; exec sleep 40' &\n"
                   "until [ -s pid ]; do sleep 0.01; done");
    ck_assert_int_eq(cli_shell("lockcore run --lease-ms 60000 job -- sh outer").status, 0);
    pid_t escaped = cli_pid_in("pid");
    WAIT_UNTIL(cli_state_of(escaped) == 'X');
}
END_TEST

/* Names and tokens come from a tiny range, so that many are a prefix or a suffix of another. */
START_TEST(claims_exactly_the_enclosing_holds)
{
    static const char *const names[] = {"a", "aa", "ba", "a=1 a", " ", "\n\xff"};
    enum {
        NAMES = 6,
        TOKENS = 13,
        DEPTH = 4
    };
    uint64_t seed = 5;
    for (int round = 0; round < 100; round++) {
        bool held[NAMES][TOKENS] = {{false}};
        char *start[] = {"HOME=/", "LOCKCORE_TOKEN=9", NULL};
        char **levels[DEPTH + 1] = {start};
        for (int depth = 1; depth <= DEPTH; depth++) {
            int64_t name = random_between(&seed, 0, NAMES - 1);
            int64_t token = random_between(&seed, 1, TOKENS - 1);
            held[name][token] = held[name][0] = true;
            levels[depth] = cli_heritage_pass_on(levels[depth - 1],
                                                 &(cli_heritage){names[name], token, "url", NULL});
        }
        for (int name = 0; name < NAMES; name++)
            for (int token = 0; token < TOKENS; token++)
                ck_assert(cli_heritage_claims(levels[DEPTH], names[name], token) ==
                          held[name][token]);
        ck_assert_str_eq(levels[DEPTH][4], "HOME=/");
        ck_assert_ptr_null(levels[DEPTH][5]);
        for (int depth = 1; depth <= DEPTH; depth++)
            cli_heritage_free(levels[depth]);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore run: nesting");
    TCase *tests = cli_test_case(suite, "nested");
    tcase_add_loop_test(tests, inherits_the_token_and_does_not_release, 0,
                        sizeof nestings / sizeof *nestings);
    tcase_add_test(tests, both_runs_outlast_the_lease);
    tcase_add_test(tests, finds_the_ca_file_from_another_folder);
    tcase_add_test(tests, inherits_nothing_on_another_server);
    tcase_add_test(tests, inherits_nothing_from_a_stale_environment);
    tcase_add_test(tests, a_nested_run_that_outlives_the_hold_is_ended);
    tcase_add_test(test_case(suite, "heritage"), claims_exactly_the_enclosing_holds);
    return suite;
}
