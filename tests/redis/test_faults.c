/* One server behind a bad network: each outcome must tell the truth. */
#include <signal.h>

#include "loadtest/rig/proxy.h"
#include "tests/redis/helpers.h"

static rig *r;
static rig_redis *server;
static rig_proxy *proxy;
static redis_client *client;
static atomic_int disconnects;

static void count_disconnect(void *context)
{
    (void)context;
    disconnects++;
}

static void reopen(const char *url, int64_t silence_ms)
{
    redis_close(client);
    client = open_client(
        url, &(redis_options){.silence_ms = silence_ms, .on_disconnect = count_disconnect});
}

static void set_up(void)
{
    r = rig_open();
    server = rig_redis_start(r, NULL);
    proxy = rig_proxy_start(r, rig_redis_port(server));
    reopen(rig_proxy_url(proxy), AMPLE_MS);
}

static void tear_down(void)
{
    redis_close(client);
    rig_close(r);
}

START_TEST(a_command_whose_reply_is_lost_is_not_resent)
{
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_CUT, .direction = RIG_REPLY, .holding = "INCR"});
    ck_assert_int_eq(call(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS)).outcome, REDIS_MAYBE_RUN);
    ck_assert_int_eq(increment(client, "n"), 2);
    ck_assert_uint_eq(redis_reconnects(client), 1);
    ck_assert_int_eq(disconnects, 1);
}
END_TEST

START_TEST(a_late_reply_is_not_taken_for_the_next)
{
    rig_redis_do(server, "SET other 41");
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_DELAY, .direction = RIG_REPLY, .holding = "INCR"});
    answer late = {0}, next = {0};
    send_now(client, INCREMENT("n", REDIS_PROMPT, 500), &late);
    WAIT_UNTIL(late.calls == 1);
    ck_assert_int_eq(late.outcome, REDIS_MAYBE_RUN);
    send_now(client, INCREMENT("other", REDIS_PROMPT, AMPLE_MS), &next);
    rig_proxy_restore(proxy);
    WAIT_UNTIL(next.calls == 1);
    ck_assert_int_eq(next.number, 42);
    ck_assert_int_eq(late.calls, 1);
}
END_TEST

START_TEST(an_outage_keeps_commands_until_their_deadline_only)
{
    rig_proxy_cut(proxy);
    WAIT_UNTIL(disconnects == 1);
    answer kept = {0};
    send_now(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), &kept);
    answer expired = call(client, INCREMENT("n", REDIS_PROMPT, 50));
    ck_assert_int_eq(expired.outcome, REDIS_NOT_RUN);
    ASSERT_CONTAINS(expired.why.text, "Redis at 127.0.0.1:");
    rig_proxy_restore(proxy);
    ck_assert_int_eq(increment(client, "n"), 2);
    ck_assert_int_eq(kept.number, 1);
}
END_TEST

START_TEST(a_silent_connection_is_replaced)
{
    reopen(rig_proxy_url(proxy), 200);
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_DROP, .holding = "lost"});
    answer lost = call(client, INCREMENT("lost", REDIS_PROMPT, 3600 * 1000));
    ck_assert_int_eq(lost.outcome, REDIS_MAYBE_RUN);
    ASSERT_CONTAINS(lost.why.text, "no answer");
    increment_at_last(client, "n");
}
END_TEST

/* Sends more than the kernel buffers to a frozen server. */
static answer *flood(redis_client *to, int count, int64_t deadline)
{
    enum {
        SIZE = 128 * 1024
    };
    answer *answers = rig_allocate(r, (size_t)count * sizeof *answers);
    redis_arg value = {rig_allocate(r, SIZE), SIZE};
    for (int i = 0; i < count; i++) {
        redis_arg words[] = {redis_text("SET"), redis_text(rig_format(r, "k%d", i)), value};
        send_now(to, &(redis_command){.args = words, .arg_count = 3, .deadline = deadline},
                 &answers[i]);
    }
    return answers;
}

START_TEST(what_a_full_socket_held_back_never_runs)
{
    reopen(rig_redis_url(server), AMPLE_MS);
    rig_freeze(rig_redis_process(server));
    answer *answers = flood(client, 200, clock_after_ms(500));
    ck_assert(redis_drain(client, clock_after_ms(AMPLE_MS)));
    rig_thaw(rig_redis_process(server));
    increment(client, "n");
    ck_assert_int_eq(answers[199].outcome, REDIS_NOT_RUN);
    for (int i = 0; i < 200; i++) {
        ck_assert_int_eq(answers[i].calls, 1);
        if (answers[i].outcome != REDIS_MAYBE_RUN)
            ck_assert_int_eq(rig_redis_number(server, "EXISTS k%d", i), 0);
    }
}
END_TEST

static atomic_bool thread_is_busy;

static int64_t stay_busy(void *context, int64_t now)
{
    (void)context, (void)now;
    thread_is_busy = true;
    while (thread_is_busy)
        clock_sleep_ms(1);
    return CLOCK_NEVER;
}

/* With the background thread held up, the client writes without having seen the hang-up. */
static void write_to_dead_server(bool tls)
{
    signal(SIGPIPE, SIG_DFL);
    rig_redis *doomed = rig_redis_start(r, &(rig_redis_options){.tls = tls});
    redis_options options = {.ca_file = tls ? rig_redis_ca_file(doomed) : NULL,
                             .on_timer = stay_busy};
    redis_client *writer = open_client(rig_redis_url(doomed), &options);
    redis_set_timer(writer, 0);
    WAIT_UNTIL(thread_is_busy);
    rig_redis_kill(doomed);
    answer *answers = flood(writer, 5, CLOCK_NEVER);
    thread_is_busy = false;
    redis_close(writer);
    ck_assert_int_eq(answers[4].outcome, REDIS_NOT_RUN);
}

START_TEST(a_dead_server_raises_no_sigpipe)
{
    write_to_dead_server(false);
    write_to_dead_server(true);
}
END_TEST

START_TEST(a_command_past_its_deadline_is_not_sent_even_before_it_is_ended)
{
    redis_client *writer = open_client(
        rig_redis_url(server), &(redis_options){.silence_ms = AMPLE_MS, .on_timer = stay_busy});
    redis_set_timer(writer, 0);
    WAIT_UNTIL(thread_is_busy);
    answer late = {0};
    send_now(writer, INCREMENT("n", REDIS_PROMPT, 0), &late);
    ck_assert_int_eq(increment(writer, "n"), 1);
    thread_is_busy = false;
    WAIT_UNTIL(late.calls == 1);
    ck_assert_int_eq(late.outcome, REDIS_NOT_RUN);
    redis_close(writer);
}
END_TEST

START_TEST(a_new_command_does_not_pass_one_that_was_turned_away)
{
    assert_scripts_keep_order(client, "n", 1, 1);
    rig_redis_do(server, "SCRIPT FLUSH");
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_DELAY, .holding = "slow"});
    answer refused = {0}, marker = {0}, newer = {0};
    rig_freeze(rig_redis_process(server));
    redis_send(client, INCREMENT_BY_SCRIPT("n"), keep_answer, &refused);
    redis_send(client, INCREMENT("marker", REDIS_PROMPT, AMPLE_MS), keep_answer, &marker);
    redis_send(client, INCREMENT("slow", REDIS_PROMPT, AMPLE_MS), NULL, NULL);
    redis_flush(client);
    rig_thaw(rig_redis_process(server));
    WAIT_UNTIL(marker.calls == 1);
    send_now(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), &newer);
    rig_proxy_restore(proxy);
    ck_assert(redis_drain(client, clock_after_ms(AMPLE_MS)));
    ck_assert_int_eq(refused.number, 2);
    ck_assert_int_eq(newer.number, 3);
}
END_TEST

START_TEST(closing_ends_each_command_once)
{
    answer sent = {0}, queued = {0};
    rig_proxy_silence(proxy);
    send_now(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), &sent);
    ck_assert(!redis_drain(client, clock_after_ms(10)));
    rig_proxy_cut(proxy);
    WAIT_UNTIL(disconnects == 1);
    send_now(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), &queued);
    redis_close(client);
    client = NULL;
    ck_assert(sent.calls == 1 && sent.outcome == REDIS_MAYBE_RUN);
    ck_assert(queued.calls == 1 && queued.outcome == REDIS_NOT_RUN);
}
END_TEST

START_TEST(a_write_finds_the_new_primary_behind_the_same_address)
{
    rig_redis *successor = rig_redis_start(r, NULL);
    rig_redis_do(server, "REPLICAOF 127.0.0.1 %d", rig_redis_port(successor));
    rig_proxy_retarget(proxy, rig_redis_port(successor));
    assert_scripts_keep_order(client, "n", 20, 1);
    ck_assert_int_eq(rig_redis_number(successor, "GET n"), 20);
}
END_TEST

START_TEST(a_busy_server_is_tried_again)
{
    rig_redis_do(server, "CONFIG SET lua-time-limit 1");
    redis_client *hog = open_client(rig_redis_url(server), &patient);
    redis_script spin;
    redis_script_init(&spin, "for i = 1, 1e10 do end");
    answer spun = {0}, retried = {0};
    send_now(hog, &(redis_command){.script = &spin, .deadline = CLOCK_NEVER}, &spun);
    WAIT_UNTIL(strstr(rig_redis_text(server, "PING"), "BUSY") != NULL);
    rig_proxy_count(proxy, "INCR");
    send_now(client, INCREMENT("n", REDIS_PROMPT, AMPLE_MS), &retried);
    WAIT_UNTIL(rig_proxy_count(proxy, "INCR") >= 2);
    rig_redis_do(server, "SCRIPT KILL");
    WAIT_UNTIL(retried.calls == 1);
    ck_assert_int_eq(retried.number, 1);
    redis_close(hog);
}
END_TEST

START_TEST(a_subscription_comes_back)
{
    static listener heard;
    listen_to_news(client, &heard);
    assert_news_arrives(server, &heard);
    ck_assert_int_eq(rig_proxy_cut_subscribers(proxy), 1);
    WAIT_UNTIL(heard.states[REDIS_SUBSCRIBE_OK] == 2);
    ck_assert_int_eq(heard.states[REDIS_SUBSCRIBE_LOST], 1);
    assert_news_arrives(server, &heard);
}
END_TEST

START_TEST(a_mute_subscription_is_noticed)
{
    static listener heard;
    reopen(rig_proxy_url(proxy), 200);
    listen_to_news(client, &heard);
    WAIT_UNTIL(heard.states[REDIS_SUBSCRIBE_OK] >= 1);
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_DROP, .direction = RIG_REPLY, .holding = "gone"});
    WAIT_UNTIL((rig_redis_do(server, "PUBLISH news gone"), rig_proxy_hits(proxy) == 1));
    WAIT_UNTIL((increment_at_last(client, "n"), heard.states[REDIS_SUBSCRIBE_OK] >= 2));
    assert_news_arrives(server, &heard);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis faults");
    TCase *all = test_case(suite, "faults");
    tcase_add_checked_fixture(all, set_up, tear_down);
    tcase_add_test(all, a_command_whose_reply_is_lost_is_not_resent);
    tcase_add_test(all, a_late_reply_is_not_taken_for_the_next);
    tcase_add_test(all, an_outage_keeps_commands_until_their_deadline_only);
    tcase_add_test(all, a_silent_connection_is_replaced);
    tcase_add_test(all, what_a_full_socket_held_back_never_runs);
    tcase_add_test(all, a_dead_server_raises_no_sigpipe);
    tcase_add_test(all, a_command_past_its_deadline_is_not_sent_even_before_it_is_ended);
    tcase_add_test(all, a_new_command_does_not_pass_one_that_was_turned_away);
    tcase_add_test(all, closing_ends_each_command_once);
    tcase_add_test(all, a_write_finds_the_new_primary_behind_the_same_address);
    tcase_add_test(all, a_busy_server_is_tried_again);
    tcase_add_test(all, a_subscription_comes_back);
    tcase_add_test(all, a_mute_subscription_is_noticed);
    return suite;
}
