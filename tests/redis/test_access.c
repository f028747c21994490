/* Ways to reach a server, and ways to be refused. */
#include "tests/redis/helpers.h"

static rig *r;

static void set_up(void)
{
    r = rig_open();
}

static void tear_down(void)
{
    rig_close(r);
}

static void assert_works(const char *url, const char *ca_file)
{
    redis_client *client =
        open_client(url, &(redis_options){.ca_file = ca_file, .silence_ms = AMPLE_MS});
    ck_assert_int_gt(increment(client, "n"), 0);
    ck_assert_ptr_null(strstr(redis_address(client), "secret"));
    ck_assert(!redis_is_cluster(client));
    redis_close(client);
}

static void assert_refused(const char *url, const char *ca_file, redis_open_status status,
                           const char *words)
{
    redis_client *client;
    cause why;
    redis_options options = {.ca_file = ca_file, .silence_ms = AMPLE_MS};
    ck_assert_int_eq(redis_open(url, &options, CLOCK_NEVER, &client, &why), status);
    ck_assert_ptr_null(client);
    ASSERT_CONTAINS(why.text, words);
    ck_assert_ptr_null(strstr(why.text, "secret"));
}

static const char *url_with(const char *login, const rig_redis *server)
{
    return rig_format(r, "redis://%s127.0.0.1:%d", login, rig_redis_port(server));
}

START_TEST(reaches_sockets_names_and_ipv6)
{
    rig_redis *local = rig_redis_start(r, &(rig_redis_options){.unix_socket = true});
    assert_works(rig_redis_url(local), NULL);
    assert_works(rig_format(r, "redis://localhost:%d", rig_redis_port(local)), NULL);
    assert_works(rig_redis_url(rig_redis_start(r, &(rig_redis_options){.ipv6 = true})), NULL);
}
END_TEST

START_TEST(uses_the_database_of_the_url)
{
    rig_redis *server = rig_redis_start(r, NULL);
    assert_works(rig_format(r, "%s/3", rig_redis_url(server)), NULL);
    ASSERT_CONTAINS(rig_redis_text(server, "INFO keyspace"), "db3:keys=1");
    assert_refused(rig_format(r, "%s/99", rig_redis_url(server)), NULL, REDIS_OPEN_DENIED,
                   "database 99");
}
END_TEST

START_TEST(says_why_there_is_no_server)
{
    assert_refused("redis:/:secret@host", NULL, REDIS_OPEN_BAD_URL, "must start with");
    assert_refused(rig_format(r, "redis://:secret@127.0.0.1:%d", rig_port(r)), NULL,
                   REDIS_OPEN_UNREACHABLE, "Connection refused");
    assert_refused(rig_format(r, "unix://%s", rig_path(r, "none")), NULL, REDIS_OPEN_UNREACHABLE,
                   "No such file");
}
END_TEST

START_TEST(opening_ends_at_its_deadline)
{
    rig_redis *server = rig_redis_start(r, NULL);
    rig_freeze(rig_redis_process(server));
    redis_client *client;
    cause why;
    redis_options options = {.silence_ms = 3600 * 1000};
    ck_assert_int_eq(redis_open(rig_redis_url(server), &options, clock_after_ms(50), &client, &why),
                     REDIS_OPEN_UNREACHABLE);
}
END_TEST

START_TEST(passwords_are_checked_and_never_shown)
{
    rig_redis *server = rig_redis_start(
        r, &(rig_redis_options){.arguments = RIG_LIST("--requirepass", "secret/1")});
    assert_works(url_with(":secret%2F1@", server), NULL);
    assert_refused(url_with(":secret2@", server), NULL, REDIS_OPEN_DENIED, "password is wrong");
    assert_refused(url_with("", server), NULL, REDIS_OPEN_DENIED, "needs a password");
    assert_refused(url_with(":secret@", rig_redis_start(r, NULL)), NULL, REDIS_OPEN_DENIED,
                   "takes no password");
}
END_TEST

START_TEST(a_user_with_few_rights_works_within_them)
{
    rig_redis *server = rig_redis_start(r, NULL);
    rig_redis_do(server,
                 "ACL SETUSER u on >secret ~mine +eval +incr +role +subscribe resetchannels");
    redis_client *client = open_client(url_with("u:secret@", server), &patient);
    listener heard = {0};
    listen_to_news(client, &heard);
    WAIT_UNTIL(heard.states[REDIS_SUBSCRIBE_DENIED] == 1);
    ck_assert_int_eq(call(client, INCREMENT("mine", REDIS_REPLICATED, AMPLE_MS)).number, 1);
    ck_assert_int_eq(call(client, INCREMENT("theirs", REDIS_PROMPT, AMPLE_MS)).outcome,
                     REDIS_DENIED);
    /* A script that is stopped halfway has run, so it must not be called DENIED. */
    redis_script overstep;
    redis_script_init(&overstep, "redis.call('INCR', KEYS[1]) return redis.call('DEL', KEYS[1])");
    redis_command halfway = *INCREMENT_BY_SCRIPT("mine");
    halfway.script = &overstep;
    ck_assert_int_eq(call(client, &halfway).outcome, REDIS_ERROR);
    rig_redis_do(server, "ACL DELUSER u");
    WAIT_UNTIL(call(client, INCREMENT("mine", REDIS_PROMPT, AMPLE_MS)).outcome == REDIS_DENIED);
    redis_close(client);
}
END_TEST

static const char *tls_url(const char *host, const rig_redis *server)
{
    return rig_format(r, "rediss://%s:%d", host, rig_redis_tls_port(server));
}

START_TEST(tls_verifies_the_certificate_and_the_name)
{
    rig_redis *named =
        rig_redis_start(r, &(rig_redis_options){.tls = true, .tls_names = "DNS:localhost"});
    rig_redis *numbered = rig_redis_start(
        r, &(rig_redis_options){.tls = true, .tls_names = "IP:127.0.0.1,DNS:other"});
    const char *named_ca = rig_redis_ca_file(named), *numbered_ca = rig_redis_ca_file(numbered);
    assert_works(tls_url("localhost", named), named_ca);
    assert_works(tls_url("127.0.0.1", numbered), numbered_ca);
    assert_refused(tls_url("127.0.0.1", named), named_ca, REDIS_OPEN_DENIED, "mismatch");
    assert_refused(tls_url("localhost", numbered), numbered_ca, REDIS_OPEN_DENIED, "mismatch");
    assert_refused(tls_url("localhost", named), numbered_ca, REDIS_OPEN_DENIED, "certificate");
    assert_refused(tls_url("localhost", named), NULL, REDIS_OPEN_DENIED, "certificate");
    assert_refused(tls_url("localhost", named), rig_path(r, "none.pem"), REDIS_OPEN_DENIED,
                   "none.pem: No such file");
}
END_TEST

START_TEST(tls_carries_bulk_pipelines_and_messages)
{
    rig_redis *server = rig_redis_start(r, &(rig_redis_options){.tls = true});
    redis_client *client =
        open_client(rig_redis_url(server),
                    &(redis_options){.ca_file = rig_redis_ca_file(server), .silence_ms = AMPLE_MS});
    redis_arg words[] = {redis_text("ECHO"), {rig_allocate(r, 6000001), 6000001}};
    redis_command echo = {.args = words, .arg_count = 2, .deadline = clock_after_ms(AMPLE_MS)};
    ck_assert_int_eq(call(client, &echo).outcome, REDIS_REPLIED);
    assert_scripts_keep_order(client, "n", 500, 1);
    listener heard = {0};
    listen_to_news(client, &heard);
    assert_news_arrives(server, &heard);
    redis_close(client);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis access");
    TCase *all = test_case(suite, "access");
    tcase_add_checked_fixture(all, set_up, tear_down);
    tcase_add_test(all, reaches_sockets_names_and_ipv6);
    tcase_add_test(all, uses_the_database_of_the_url);
    tcase_add_test(all, says_why_there_is_no_server);
    tcase_add_test(all, opening_ends_at_its_deadline);
    tcase_add_test(all, passwords_are_checked_and_never_shown);
    tcase_add_test(all, a_user_with_few_rights_works_within_them);
    tcase_add_test(all, tls_verifies_the_certificate_and_the_name);
    tcase_add_test(all, tls_carries_bulk_pipelines_and_messages);
    return suite;
}
