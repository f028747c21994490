/* Processes do as they are told, and nothing outlives its rig. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loadtest/rig/redis.h"
#include "tests/support/suite.h"

START_TEST(output_status_and_environment_are_as_given)
{
    setenv("STOCKLOCK_LOCK", "inherited", 1);
    setenv("DROPPED", "inherited", 1);
    rig_result ran = rig_run(
        rig_open(), RIG_LIST("sh", "-c", "echo \"$A$STOCKLOCK_LOCK$DROPPED\"; echo e >&2; exit 7"),
        RIG_LIST("A=old", "A=a b", "DROPPED"));
    ck_assert_int_eq(ran.status, 7);
    ck_assert_str_eq(ran.output, "a b\n");
    ck_assert_str_eq(ran.errors, "e\n");
}
END_TEST

static int count_for_a_minute(void *counter)
{
    for (int64_t end = clock_after_ms(60000); clock_now() < end; clock_sleep_ms(1))
        ++*(_Atomic long *)counter;
    return 0;
}

START_TEST(a_frozen_child_stands_still)
{
    rig *r = rig_open();
    _Atomic long *counter = rig_shared_memory(r, sizeof *counter);
    rig_process *child = rig_fork(r, count_for_a_minute, counter);
    WAIT_UNTIL(*counter > 0);
    rig_usage usage = rig_usage_of(rig_pid(child));
    ck_assert(usage.resident_bytes > 0 && usage.descriptors >= 3 && usage.threads >= 1);

    rig_freeze(child);
    long seen = *counter;
    ck_assert_int_eq(rig_wait_ms(child, 30), RIG_STILL_RUNNING);
    ck_assert_int_eq(*counter, seen);
    rig_thaw(child);
    WAIT_UNTIL(*counter > seen);
    ck_assert(rig_running(child));
    ck_assert_int_eq(rig_terminate(child), 128 + SIGTERM);
}
END_TEST

typedef struct {
    pid_t children[3];
    char folder[256];
    _Atomic long counter;
    _Atomic bool ready;
} leftovers;

static int start_things_and_wait(void *argument)
{
    leftovers *left = argument;
    rig *r = rig_open();
    rig_process *frozen = rig_redis_process(rig_redis_start(r, NULL));
    rig_freeze(frozen);
    left->children[0] = rig_pid(frozen);
    left->children[1] = rig_pid(rig_spawn(r, RIG_LIST("sleep", "60"), NULL));
    left->children[2] = rig_pid(rig_fork(r, count_for_a_minute, &left->counter));
    snprintf(left->folder, sizeof left->folder, "%s", rig_folder(r));
    left->ready = true;
    clock_sleep_ms(60000);
    return 0;
}

static const int endings[] = {SIGINT, SIGKILL};

START_TEST(nothing_outlives_the_owner)
{
    rig *r = rig_open();
    leftovers *left = rig_shared_memory(r, sizeof *left);
    rig_process *owner = rig_fork(r, start_things_and_wait, left);
    WAIT_UNTIL(left->ready);
    ck_assert_int_eq(access(left->folder, F_OK), 0);
    kill(-rig_pid(owner), endings[_i]);
    WAIT_UNTIL(access(left->folder, F_OK) != 0);
    /* An orphan that nobody reaps stays as a zombie, which has no memory. */
    for (int i = 0; i < 3; i++)
        WAIT_UNTIL(rig_usage_of(left->children[i]).resident_bytes == 0);
}
END_TEST

static void *spawn_and_return(void *r)
{
    return rig_spawn(r, RIG_LIST("sleep", "60"), NULL);
}

START_TEST(a_child_outlives_the_thread_that_started_it_but_not_the_rig)
{
    rig *r = rig_open();
    pthread_t thread;
    void *child;
    pthread_create(&thread, NULL, spawn_and_return, r);
    pthread_join(thread, &child);
    ck_assert_int_eq(rig_wait_ms(child, 50), RIG_STILL_RUNNING);

    pid_t pid = rig_pid(child);
    char *folder = strdup(rig_folder(r));
    rig_close(r);
    ck_assert(kill(pid, 0) != 0 && errno == ESRCH);
    ck_assert_int_ne(access(folder, F_OK), 0);
    free(folder);
}
END_TEST

static int let_a_child_report_a_race(void *unused)
{
    (void)unused;
    rig *r = rig_open();
    rig_run(r, RIG_LIST("sh", "-c", "echo 'WARNING: ThreadSanitizer: staged' >&2"), NULL);
    rig_close(r);
    return 0;
}

START_TEST(a_sanitizer_report_in_a_child_fails_the_run)
{
    rig *r = rig_open();
    rig_process *owner = rig_fork(r, let_a_child_report_a_race, NULL);
    ck_assert_int_eq(rig_wait(owner), EXIT_COULD_NOT_TELL);
    ck_assert_ptr_nonnull(strstr(rig_errors(owner), "ThreadSanitizer: staged"));
    /* Or the staged report would fail this test as well. */
    rig_run(r, RIG_LIST("sh", "-c", "rm \"$0\"/*.err", rig_folder(r)), NULL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rig processes");
    TCase *processes = test_case(suite, "processes");
    tcase_add_test(processes, output_status_and_environment_are_as_given);
    tcase_add_test(processes, a_frozen_child_stands_still);
    tcase_add_loop_test(processes, nothing_outlives_the_owner, 0, 2);
    tcase_add_test(processes, a_child_outlives_the_thread_that_started_it_but_not_the_rig);
    tcase_add_test(processes, a_sanitizer_report_in_a_child_fails_the_run);
    return suite;
}
