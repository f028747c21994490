/* Commands, waiting and timers on a healthy server. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "common/random.h"
#include "tests/redis/helpers.h"

static rig *r;
static rig_redis *server;
static redis_client *client;

static atomic_int ticks;
static redis_flag third_tick;

static int64_t tick(void *context, int64_t now)
{
    (void)context;
    if (++ticks < 3)
        return now + NS_PER_MS;
    redis_raise(client, &third_tick);
    return CLOCK_NEVER;
}

static void set_up(void)
{
    r = rig_open();
    server = rig_redis_start(r, NULL);
    client = open_client(rig_redis_url(server),
                         &(redis_options){.silence_ms = AMPLE_MS, .on_timer = tick});
}

static void tear_down(void)
{
    redis_close(client);
    rig_close(r);
}

START_TEST(any_bytes_make_the_round_trip)
{
    const size_t sizes[] = {0, 1, 16384, 8 << 20};
    uint64_t seed = 7;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        char *data = rig_allocate(r, sizes[i] + 1);
        for (size_t j = 0; j < sizes[i]; j++)
            data[j] = (char)random_next(&seed);
        redis_arg words[] = {redis_text("ECHO"), {data, sizes[i]}};
        redis_command echo = {.args = words, .arg_count = 2, .deadline = CLOCK_NEVER};
        redis_result result;
        ck_assert_int_eq(redis_call(client, &echo, &result), REDIS_REPLIED);
        ck_assert(result.reply->len == sizes[i] && memcmp(result.reply->str, data, sizes[i]) == 0);
        redis_result_free(&result);
    }
}
END_TEST

START_TEST(writes_numbers)
{
    char digits[REDIS_DIGITS];
    ck_assert_str_eq(redis_number(digits, 0).data, "0");
    ck_assert_str_eq(redis_number(digits, INT64_MIN).data, "-9223372036854775808");
    ck_assert_uint_eq(redis_number(digits, INT64_MAX).size, 19);
}
END_TEST

START_TEST(an_error_spoils_only_its_own_command)
{
    rig_redis_do(server, "SET word text");
    redis_command commands[] = {*INCREMENT("n", REDIS_PROMPT, AMPLE_MS),
                                *INCREMENT("word", REDIS_PROMPT, AMPLE_MS),
                                *INCREMENT("n", REDIS_REPLICATED, AMPLE_MS)};
    redis_result results[3];
    ck_assert(!redis_call_all(client, commands, 3, results));
    ck_assert_int_eq(results[1].outcome, REDIS_ERROR);
    ASSERT_CONTAINS(results[1].why.text, "not an integer");
    ck_assert_int_eq(results[2].reply->integer, 2);
    for (int i = 0; i < 3; i++)
        redis_result_free(&results[i]);
}
END_TEST

START_TEST(many_commands_go_in_one_write)
{
    answer answers[100] = {0};
    int64_t before = rig_redis_info(server, "total_reads_processed");
    for (int i = 0; i < 100; i++)
        redis_send(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), keep_answer, &answers[i]);
    ck_assert(redis_drain(client, clock_after_ms(AMPLE_MS)));
    ck_assert_int_eq(answers[99].number, 100);
    ck_assert_int_lt(rig_redis_info(server, "total_reads_processed") - before, 20);
}
END_TEST

START_TEST(scripts_go_by_hash_and_survive_a_flush)
{
    assert_scripts_keep_order(client, "n", 10, 1);
    ck_assert_int_eq(rig_redis_info(server, "cmdstat_eval"), 1);
    rig_redis_do(server, "SCRIPT FLUSH");
    assert_scripts_keep_order(client, "n", 2000, 11);
}
END_TEST

static void send_another(void *context, redis_result *result)
{
    (void)result;
    redis_send(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), keep_answer, context);
}

START_TEST(replies_are_read_while_nobody_waits)
{
    answer second = {0};
    increment(client, "n");
    redis_send(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), send_another, &second);
    redis_flush_lazily(client);
    WAIT_UNTIL(second.calls == 1);
    ck_assert_int_eq(second.number, 3);
}
END_TEST

enum {
    THREADS = 32,
    ROUNDS = 200
};

static atomic_int wrong_answers;

static void *count_alone(void *key)
{
    for (int i = 1; i <= ROUNDS; i++) {
        redis_send(client, INCREMENT(key, REDIS_IN_ORDER, AMPLE_MS), NULL, NULL);
        redis_flush_lazily(client);
        wrong_answers += call(client, INCREMENT(key, REDIS_REPLICATED, AMPLE_MS)).number != 2 * i;
    }
    return NULL;
}

START_TEST(each_thread_gets_its_own_replies)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count_alone, rig_format(r, "n%d", i));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(wrong_answers, 0);
    ck_assert_int_eq(rig_redis_info(server, "cmdstat_wait"), -1);
}
END_TEST

static redis_flag batons[4];

static void *relay(void *baton)
{
    size_t next = (size_t)((redis_flag *)baton - batons + 1) % 4;
    for (int i = 0; i < 1000; i++) {
        wrong_answers += !redis_wait(client, baton, clock_after_ms(AMPLE_MS));
        redis_raise(client, &batons[next]);
    }
    return NULL;
}

START_TEST(no_raise_is_lost)
{
    pthread_t threads[4];
    redis_raise(client, &batons[0]);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, relay, &batons[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(wrong_answers, 0);
    int64_t deadline = clock_after_ms(10);
    ck_assert(!redis_wait(client, &batons[1], deadline));
    ck_assert_int_ge(clock_now(), deadline);
}
END_TEST

START_TEST(the_timer_runs_when_asked)
{
    redis_set_timer(client, clock_after_ms(3600 * 1000));
    int64_t start = clock_now();
    redis_set_timer(client, start + 5 * NS_PER_MS);
    ck_assert(redis_wait(client, &third_tick, clock_after_ms(AMPLE_MS)));
    ck_assert_int_eq(ticks, 3);
    ck_assert_int_ge(clock_now() - start, 7 * NS_PER_MS);
}
END_TEST

/* A field of the background thread's status file. */
static unsigned long long background_status(const char *field, int base)
{
    unsigned long long value = 0;
    int found = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks)) != NULL;) {
        char text[4096] = "";
        int fd = open(rig_format(r, "/proc/self/task/%s/status", task->d_name), O_RDONLY);
        if (fd < 0)
            continue;
        if (read(fd, text, sizeof text - 1) > 0 && strstr(text, "Name:\tlockcore\n") != NULL) {
            value = strtoull(strstr(text, field) + strlen(field), NULL, base);
            found++;
        }
        close(fd);
    }
    closedir(tasks);
    ck_assert_int_eq(found, 1);
    return value;
}

START_TEST(the_background_thread_sleeps_and_takes_no_signals)
{
    static listener heard;
    listen_to_news(client, &heard);
    WAIT_UNTIL(heard.states[REDIS_SUBSCRIBE_OK] == 1);
    unsigned long long before = background_status("\nvoluntary_ctxt_switches:", 10);
    clock_sleep_ms(500);
    ck_assert_uint_le(background_status("\nvoluntary_ctxt_switches:", 10) - before, 6);
    unsigned long long wanted = 1 << (SIGINT - 1) | 1 << (SIGTERM - 1) | 1 << (SIGCHLD - 1);
    ck_assert_uint_eq(background_status("SigBlk:", 16) & wanted, wanted);
}
END_TEST

static void note_thread(void *context, redis_result *result)
{
    (void)result;
    static _Thread_local int callbacks_here;
    *(int *)context = ++callbacks_here;
    redis_raise(client, &batons[0]);
}

START_TEST(a_lone_caller_reads_its_own_replies)
{
    int on_this_thread = 0, most = 0;
    note_thread(&on_this_thread, NULL);
    redis_wait(client, &batons[0], 0);
    for (int i = 0; i < 500; i++) {
        redis_send(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), note_thread, &most);
        ck_assert(redis_wait(client, &batons[0], clock_after_ms(AMPLE_MS)));
    }
    note_thread(&on_this_thread, NULL);
    ck_assert_int_gt(on_this_thread, 250);
}
END_TEST

static int close_in_child(void *unused)
{
    (void)unused;
    bool forked = redis_forked(client);
    redis_close(client);
    _exit(forked ? 0 : 1);
}

START_TEST(a_child_cannot_harm_the_parents_connection)
{
    ck_assert_int_eq(rig_wait(rig_fork(r, close_in_child, NULL)), 0);
    ck_assert(!redis_forked(client));
    ck_assert_int_eq(increment(client, "n"), 1);
    ck_assert_uint_eq(redis_reconnects(client), 0);
}
END_TEST

START_TEST(every_descriptor_closes_on_exec_and_with_the_client)
{
    bool open_before[256];
    for (int fd = 0; fd < 256; fd++)
        open_before[fd] = fcntl(fd, F_GETFD) >= 0;
    redis_client *other = open_client(rig_redis_url(server), NULL);
    for (int fd = 0; fd < 256; fd++)
        ck_assert(open_before[fd] || fcntl(fd, F_GETFD) != 0);
    redis_close(other);
    for (int fd = 0; fd < 256; fd++)
        ck_assert(open_before[fd] || fcntl(fd, F_GETFD) < 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis commands");
    TCase *all = test_case(suite, "commands");
    tcase_add_checked_fixture(all, set_up, tear_down);
    tcase_add_test(all, any_bytes_make_the_round_trip);
    tcase_add_test(all, writes_numbers);
    tcase_add_test(all, an_error_spoils_only_its_own_command);
    tcase_add_test(all, many_commands_go_in_one_write);
    tcase_add_test(all, scripts_go_by_hash_and_survive_a_flush);
    tcase_add_test(all, replies_are_read_while_nobody_waits);
    tcase_add_test(all, each_thread_gets_its_own_replies);
    tcase_add_test(all, no_raise_is_lost);
    tcase_add_test(all, the_timer_runs_when_asked);
    tcase_add_test(all, the_background_thread_sleeps_and_takes_no_signals);
    tcase_add_test(all, a_lone_caller_reads_its_own_replies);
    tcase_add_test(all, a_child_cannot_harm_the_parents_connection);
    tcase_add_test(all, every_descriptor_closes_on_exec_and_with_the_client);
    return suite;
}
