/* stocklock compare and up, run as a user runs them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "loadtest/rig/shop.h"
#include "tests/support/suite.h"

static rig *r;
static const char *scratch; /* the command's TMPDIR */

static void set_up(void)
{
    r = rig_open();
    scratch = rig_path(r, "tmp");
    mkdir(scratch, 0700);
}

static rig_process *start(const char *const *arguments)
{
    return rig_spawn(r, arguments, RIG_LIST(rig_format(r, "TMPDIR=%s", scratch)));
}

static bool scratch_is_empty(void)
{
    return *rig_run(r, RIG_LIST("ls", "-A", scratch), NULL).output == '\0';
}

/* Every server and watcher names the scratch folder in its arguments or works in it. */
static bool a_process_uses_scratch(void)
{
    /* The name goes in a file, or the search would find its own arguments. */
    const char *name = rig_write_file(r, "name", rig_format(r, "%s/", scratch));
    const char *script = "{ ls -l /proc/[0-9]*/cwd; cat /proc/[0-9]*/cmdline; } | grep -aqFf $0";
    return rig_run(r, RIG_LIST("sh", "-c", script, name), NULL).status == 0;
}

static void delete_json(void *json)
{
    cJSON_Delete(json);
}

static const cJSON *json_from(rig_process *command)
{
    cJSON *json = rig_json_parse(rig_output(command));
    ck_assert_msg(json != NULL, "%s%s", rig_output(command), rig_errors(command));
    rig_defer(r, delete_json, json);
    return json;
}

static const char *const stores[] = {"sqlite", "redis"};

START_TEST(off_oversells_and_the_locks_sell_exactly_the_stock)
{
    rig_process *compare = start(
        RIG_LIST("stocklock", "compare", "--json", "--lock", "off,v6,on", "--store", stores[_i]));
    ck_assert_msg(rig_wait(compare) == 0, "%s%s", rig_output(compare), rig_errors(compare));
    const cJSON *json = json_from(compare);
    ck_assert_str_eq(rig_json_text(json, "verdict"), "held");
    ck_assert_str_eq(rig_json_text(json, "runs.0.verdict"), "broke");
    ck_assert_int_gt(rig_json_number(json, "runs.0.oversold"), 0);
    ck_assert_int_eq(rig_json_number(json, "runs.0.oversold"),
                     rig_json_number(json, "runs.0.accepted") - 100);
    for (int i = 1; i <= 2; i++) {
        const cJSON *run = cJSON_GetArrayItem(rig_json_at(json, "runs"), i);
        ck_assert_str_eq(rig_json_text(run, "verdict"), "held");
        ck_assert_int_eq(rig_json_number(run, "accepted"), 100);
        ck_assert_int_eq(rig_json_number(run, "refused"), 1900);
        ck_assert_int_eq(rig_json_number(run, "left"), 0);
        ck_assert_int_eq(rig_json_number(run, "fence_refusals"), 0);
        ck_assert_int_ge(rig_json_number(run, "orders_per_hold"), 1);
    }
    ck_assert(scratch_is_empty() && !a_process_uses_scratch());
}
END_TEST

START_TEST(the_table_ends_in_a_sentence_and_the_report_is_written)
{
    const char *page = rig_path(r, "page.html");
    rig_process *compare =
        start(RIG_LIST("stocklock", "compare", "--lock", " ON ", "--stock", "10", "--quantity", "3",
                       "--orders", "50", "--keys", "--sku", "a/\"b\" ü?", "--report", page));
    ck_assert_msg(rig_wait(compare) == 0, "%s%s", rig_output(compare), rig_errors(compare));
    ck_assert_ptr_nonnull(
        strstr(rig_output(compare), "the shop sold 9 of 10 units, and the books balance."));
    ck_assert_str_eq(rig_errors(compare), ""); /* no progress bar without a terminal */
    ck_assert_int_eq(rig_run(r, RIG_LIST("grep", "-q", "</html>", page), NULL).status, 0);
}
END_TEST

START_TEST(an_accent_typed_apart_is_found_in_the_orders)
{
    rig_process *compare = start(RIG_LIST("stocklock", "compare", "--json", "--lock", "on",
                                          "--orders", "20", "--sku", "cafe\u0301"));
    ck_assert_msg(rig_wait(compare) == 0, "%s%s", rig_output(compare), rig_errors(compare));
    ck_assert_str_eq(rig_json_text(json_from(compare), "runs.0.sku"), "caf\u00e9");
}
END_TEST

static const struct {
    const char *arguments[5];
    const char *complaint;
} mistakes[] = {
    {{"stocklock"}, "Usage:"},
    {{"stocklock", "sell"}, "unknown command 'sell'"},
    {{"stocklock", "compare", "--lock", "on,v7"}, "\"v7\" is not one of"},
    {{"stocklock", "compare", "--orders", "0"}, "--orders"},
    {{"stocklock", "compare", "--store", "redis://:secret@127.0.0.1"}, "--store"},
    {{"stocklock", "compare", "--sku", ""}, "--sku"},
    {{"stocklock", "compare", "--sku", "caf\xe9"}, "UTF-8"},
    {{"stocklock", "compare", "--report", "/dev/null/page.html"}, "--report: cannot write"},
    {{"stocklock", "up", "--lock", "off,on"}, "one mode"},
    {{"stocklock", "load"}, "URL"},
    {{"stocklock", "load", "https://127.0.0.1"}, "http://"},
    {{"stocklock", "load", "http://me:secret@127.0.0.1"}, "no login"},
    {{"stocklock", "load", "http://"}, "looks like"},
};

START_TEST(bad_usage_exits_with_2_and_names_the_cause)
{
    rig_process *command = start(mistakes[_i].arguments);
    ck_assert_int_eq(rig_wait(command), 2);
    ck_assert_ptr_nonnull(strstr(rig_errors(command), mistakes[_i].complaint));
    ck_assert_ptr_null(strstr(rig_errors(command), "secret"));
    ck_assert(scratch_is_empty());
}
END_TEST

/* Runs each indented line that `up` printed, and returns what they print. */
static void paste_lines(rig_process *up, rig_result results[6])
{
    ck_assert_msg(rig_await_text(up, "Ctrl-C"), "%s", rig_errors(up));
    char *rest = rig_format(r, "%s", rig_output(up));
    int count = 0;
    for (const char *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (strncmp(line, "  ", 2) != 0)
            continue;
        ck_assert_int_lt(count, 6);
        results[count++] = rig_run(r, RIG_LIST("sh", "-c", line), RIG_LIST("no_proxy=127.0.0.1"));
    }
    ck_assert_int_eq(count, 6);
}

START_TEST(the_printed_lines_work_and_oversell_only_under_off)
{
    bool off = _i == 0;
    rig_process *up =
        start(RIG_LIST("stocklock", "up", "--port", "0", "--lock", off ? "off" : "on"));
    rig_result results[6];
    paste_lines(up, results);
    ck_assert_ptr_nonnull(strstr(results[0].output, "\"placed\""));
    ck_assert_ptr_nonnull(strstr(results[1].output, "\"available\":99"));
    long placed = strtol(results[2].output, NULL, 10);
    ck_assert_msg(off ? placed > 99 : placed == 99, "%ld placed; %s", placed, results[2].errors);
    ck_assert_ptr_nonnull(strstr(results[3].output, off ? "\"ok\":false" : "\"ok\":true"));
    ck_assert_ptr_nonnull(strstr(results[4].output, "\"available\":100"));
    ck_assert_msg(results[5].status == (off ? 1 : 0), "%s", results[5].output);
    rig_signal(up, SIGINT);
    ck_assert_int_eq(rig_wait(up), 0);
    ck_assert(scratch_is_empty() && !a_process_uses_scratch());
}
END_TEST

START_TEST(up_outlives_an_instance_and_leaves_nothing_when_killed)
{
    int wanted = rig_redis_port(rig_redis_start(r, NULL));
    rig_process *up = start(RIG_LIST("stocklock", "up", "--json", "--store", "redis", "--port",
                                     rig_format(r, "%d", wanted), "--instances", "2"));
    ck_assert_msg(rig_await_text(up, "]}\n"), "%s", rig_errors(up));
    const cJSON *json = json_from(up);
    const char *url = rig_json_text(json, "instances.0.url");
    ck_assert_str_ne(url, rig_format(r, "http://127.0.0.1:%d", wanted));

    pid_t first = (pid_t)rig_json_number(json, "instances.0.pid"),
          second = (pid_t)rig_json_number(json, "instances.1.pid");
    ck_assert(first > 1 && second > 1);
    kill(second, SIGKILL);
    ck_assert(rig_await_text(up, "1 left"));
    ck_assert_int_eq(rig_http(r, (rig_request){.url = url, .path = "/stock/widget"})->status, 200);
    kill(first, SIGSTOP);
    ck_assert(a_process_uses_scratch());
    rig_kill(up);
    WAIT_UNTIL(scratch_is_empty() && !a_process_uses_scratch());
}
END_TEST

START_TEST(two_shops_that_want_one_port_both_open)
{
    const char *const *line =
        RIG_LIST("stocklock", "up", "--instances", "1", "--port", rig_format(r, "%d", rig_port(r)));
    rig_process *ups[] = {start(line), start(line)};
    for (int i = 0; i < 2; i++)
        ck_assert_msg(rig_await_text(ups[i], "Ctrl-C"), "%s", rig_errors(ups[i]));
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(rig_terminate(ups[i]), 0);
}
END_TEST

START_TEST(ctrl_c_in_the_middle_of_compare_leaves_nothing)
{
    rig_process *compare = start(
        RIG_LIST("stocklock", "compare", "--work-ms", "1000", "--batch", "1", "--seconds", "20"));
    WAIT_UNTIL(rig_run(r, RIG_LIST("sh", "-c", "ls \"$0\"/*/*.db", scratch), NULL).status == 0);
    kill(-rig_pid(compare), SIGINT);
    ck_assert_int_eq(rig_wait(compare), 128 + SIGINT);
    WAIT_UNTIL(scratch_is_empty() && !a_process_uses_scratch());
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stocklock commands");
    TCase *cases = test_case(suite, "commands");
    tcase_add_checked_fixture(cases, set_up, NULL);
    tcase_add_loop_test(cases, off_oversells_and_the_locks_sell_exactly_the_stock, 0, 2);
    tcase_add_test(cases, an_accent_typed_apart_is_found_in_the_orders);
    tcase_add_test(cases, the_table_ends_in_a_sentence_and_the_report_is_written);
    tcase_add_loop_test(cases, bad_usage_exits_with_2_and_names_the_cause, 0,
                        sizeof mistakes / sizeof *mistakes);
    tcase_add_loop_test(cases, the_printed_lines_work_and_oversell_only_under_off, 0, 2);
    tcase_add_test(cases, up_outlives_an_instance_and_leaves_nothing_when_killed);
    tcase_add_test(cases, two_shops_that_want_one_port_both_open);
    tcase_add_test(cases, ctrl_c_in_the_middle_of_compare_leaves_nothing);
    return suite;
}
