/* Who may call, and what is refused at the start. */
#include "service/http/access.h"
#include "tests/http/raw.h"

static int order_with(rig_instance *instance, const char *const *sent)
{
    return rig_http(instance->rig,
                    (rig_request){"POST", instance->url, "/orders", RAW_WIDGET, sent})
        ->status;
}

static const rig_reply *get_without_token(rig_instance *instance, const char *path)
{
    return rig_http(instance->rig, (rig_request){.url = instance->url, .path = path});
}

static void assert_web_pages_are_refused(rig_instance *instance)
{
    const char *const *const foreign[] = {
        RIG_LIST("Origin: https://shop.example"),
        RIG_LIST("Origin: null"),
        RIG_LIST("Host: localhost:8080", "Origin: http://localhost:3000"),
        RIG_LIST("Host: rebound.example", "Origin: http://rebound.example"),
        RIG_LIST("Sec-Fetch-Site: cross-site"),
        RIG_LIST("Sec-Fetch-Site: same-site"),
    };
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        ck_assert_msg(order_with(instance, foreign[i]) == 403, "let in: %s", foreign[i][0]);
    ck_assert_int_eq(raw_available(instance), 100);
    ck_assert_int_eq(order_with(instance, RIG_LIST("Sec-Fetch-Site: none")), 201);
    ck_assert_int_eq(
        order_with(instance, RIG_LIST("Host: localhost:1", "Origin: http://localhost:1")), 201);
}

/* An instance on `host`, to be called over loopback. `flag` and `variable` may be NULL. */
static rig_instance *listen_on(const char *host, const char *flag, const char *variable)
{
    rig_shop *shop = raw_shop(NULL, NULL);
    rig *r = shop->rig;
    rig_process *process =
        rig_spawn(r,
                  RIG_LIST("stocklockd", "--listen", rig_format(r, "%s:0", host), "--redis",
                           shop->redis_url, "--store", shop->store, flag),
                  RIG_LIST(variable));
    const char *announced = rig_format(r, "listening on http://%s:", host);
    ck_assert(rig_await_text(process, announced));
    const char *port = strstr(rig_errors(process), announced) + strlen(announced);
    rig_instance *instance = rig_allocate(r, sizeof *instance);
    *instance =
        (rig_instance){.rig = r,
                       .url = rig_format(r, "http://%s:%.*s", *host == '[' ? host : "127.0.0.1",
                                         (int)strcspn(port, "\n"), port)};
    return instance;
}

START_TEST(loopback_serves_programs_but_no_web_page)
{
    rig_instance *instance =
        listen_on(_i == 1 ? "[::1]" : "127.0.0.1", _i == 2 ? "--no-auth" : NULL, NULL);
    assert_web_pages_are_refused(instance);
    const char *const foreign[] = {"Host: rebound.example:8080", "Host: localhost.example",
                                   "Host: 127.0.0.1.example", "Host: notlocalhost",
                                   "Host: 0.0.0.0"};
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        ck_assert_msg(order_with(instance, RIG_LIST(foreign[i])) == 403, "let in: %s", foreign[i]);
    const char *const own[] = {"Host: LOCALHOST", "Host: [::1]:8080", "Host: [::1]",
                               "Host: shop.localhost:80", "Host: 127.0.0.2"};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        ck_assert_msg(order_with(instance, RIG_LIST(own[i])) == 201, "kept out: %s", own[i]);
}
END_TEST

START_TEST(no_auth_serves_any_host_but_still_no_web_page)
{
    rig_instance *instance = listen_on("0.0.0.0", "--no-auth", NULL);
    assert_web_pages_are_refused(instance);
    ck_assert_int_eq(order_with(instance, RIG_LIST("Host: balancer:8080")), 201);
}
END_TEST

START_TEST(every_address_is_served_with_a_token)
{
    rig_instance *instance = listen_on("0.0.0.0", NULL, "STOCKLOCK_TOKEN=s3cret");
    ck_assert_int_eq(order_with(instance, NULL), 401);
    ck_assert_int_eq(order_with(instance, RIG_LIST("Authorization: Bearer s3cret", "Host: shop1")),
                     201);
}
END_TEST

START_TEST(a_token_guards_all_but_the_probes)
{
    rig_shop *shop = rig_shop_start(
        rig_open(), &(rig_shop_options){.flags = RIG_LIST("--no-auth"),
                                        .environment = RIG_LIST("STOCKLOCK_TOKEN= s3cret\r\n")});
    rig_instance *instance = shop->instances[0];
    const char *const wrong[] = {"X: y",
                                 "Authorization: Bearer",
                                 "Authorization: Bearer s3cre",
                                 "Authorization: Bearer s3crets",
                                 "Authorization: Bearer S3CRET",
                                 "Authorization: Basic s3cret"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        ck_assert_msg(order_with(instance, RIG_LIST(wrong[i])) == 401, "let in: %s", wrong[i]);
    ck_assert_int_eq(order_with(instance, RIG_LIST("Authorization: bearer  s3cret ", "Host: a")),
                     404);

    ck_assert_pstr_eq(rig_reply_header(get_without_token(instance, "/metrics"), "WWW-Authenticate"),
                      "Bearer");
    ck_assert_int_eq(get_without_token(instance, "/nowhere")->status, 401);
    ck_assert_int_eq(get_without_token(instance, "/healthz")->status, 200);
    ck_assert_int_eq(get_without_token(instance, "/readyz")->status, 200);
    rig_redis_kill(shop->redis);
    ASSERT_HOLDS(get_without_token(instance, "/readyz")->body, "send the token to see why");
    ck_assert_ptr_null(strstr(rig_errors(instance->process), "s3cret"));
}
END_TEST

START_TEST(a_start_that_cannot_work_names_the_flag)
{
    rig_shop *shop = raw_shop(NULL, NULL);
    rig *r = shop->rig;
    const struct {
        const char *flag, *value, *variable;
        int status;
        const char *message;
    } starts[] = {
        {"--listen", "0.0.0.0:0", NULL, 2, "STOCKLOCK_TOKEN"},
        {"--listen", ":0", "STOCKLOCK_TOKEN=", 2, "--no-auth"},
        {"--listen", "127.0.0.1:70000", NULL, 2, "--listen takes HOST:PORT"},
        {"--listen", "::1", NULL, 2, "--listen takes HOST:PORT"},
        {"--lock", "v7", NULL, 2, "--lock takes one of off, "},
        {"--lease-ms", "99", NULL, 2, "--lease-ms"},
        {"--lock", "on", "STOCKLOCK_WAIT_MS=soon", 2, "STOCKLOCK_WAIT_MS"},
        {"--lock", "on", "STOCKLOCK_TOKEN=\n", 2, "only blanks"},
        {"--lock", "on", "STOCKLOCK_TOKEN=Bearer s3cret", 2, "one word"},
        {"--listen", rig_format(r, "127.0.0.1:%d", shop->instances[0]->port), NULL, 1, "in use"},
        {"--store", rig_path(r, "missing/stock.db"), NULL, 1, "--store"},
        {"--redis", rig_format(r, "redis://me:s3cret@127.0.0.1:%d", rig_port(r)), NULL, 1,
         "--redis"},
    };
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        rig_result result =
            rig_run(r,
                    RIG_LIST("stocklockd", "--listen", "127.0.0.1:0", "--redis", shop->redis_url,
                             "--store", shop->store, starts[i].flag, starts[i].value),
                    RIG_LIST(starts[i].variable));
        ASSERT_HOLDS(result.errors, starts[i].message);
        ck_assert_int_eq(result.status, starts[i].status);
        ck_assert_ptr_null(strstr(result.errors, "s3cret"));
    }
}
END_TEST

START_TEST(only_loopback_may_go_without_a_token_or_no_auth)
{
    const struct {
        const char *listen, *url;
        bool is_loopback;
    } forms[] = {{"81", "http://127.0.0.1:81", true},
                 {"[::1]:81", "http://[::1]:81", true},
                 {":81", "http://0.0.0.0:81", false},
                 {"[::]:81", "http://[::]:81", false}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        listen_address address;
        char url[LISTEN_URL_SIZE];
        ck_assert(listen_address_resolve(forms[i].listen, &address, NULL));
        listen_address_format(&address, url);
        ck_assert_str_eq(url, forms[i].url);

        access_policy policy;
        ck_assert_int_eq(access_policy_choose(&(config){.listen = ""}, &address, &policy, NULL),
                         forms[i].is_loopback);
        ck_assert(access_policy_choose(&(config){.token = "a"}, &address, &policy, NULL));
        ck_assert(access_policy_choose(&(config){.no_auth = true}, &address, &policy, NULL));
    }
}
END_TEST

START_TEST(help_shows_no_secret)
{
    rig_result help =
        rig_run(rig_open(), RIG_LIST("stocklockd", "--help"),
                RIG_LIST("STOCKLOCK_TOKEN=s3cret", "STOCKLOCK_REDIS=redis://:s3cret@a"));
    ck_assert_int_eq(help.status, 0);
    ASSERT_HOLDS(help.output, "--max-connections");
    ck_assert_ptr_null(strstr(help.output, "s3cret"));
}
END_TEST

START_TEST(the_environment_sets_flags_but_cannot_stage)
{
    rig *r = rig_open();
    rig_process *process = rig_spawn(
        r, RIG_LIST("stocklockd"),
        RIG_LIST("STOCKLOCK_LISTEN=localhost:0", "STOCKLOCK_LOCK=v6",
                 rig_format(r, "STOCKLOCK_REDIS=%s", rig_redis_url(rig_redis_start(r, NULL))),
                 rig_format(r, "STOCKLOCK_STORE=%s", rig_path(r, "stock.db")),
                 /* Too long for a socket: it would stop the start if it were read. */
                 rig_format(r, "STOCKLOCK_STAGE=%s", raw_repeat(r, "a", 200))));
    ck_assert(rig_await_text(process, "listening on http://127.0.0.1:"));
    const char *url = strstr(rig_errors(process), "http://");
    url = rig_format(r, "%.*s", (int)strcspn(url, "\n"), url);
    ck_assert_str_eq(rig_http(r, (rig_request){.url = url, .path = "/healthz"})->body,
                     "{\"status\":\"ok\",\"lock\":\"v6\"}\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http access");
    TCase *all = test_case(suite, "access");
    tcase_add_loop_test(all, loopback_serves_programs_but_no_web_page, 0, 3);
    tcase_add_test(all, no_auth_serves_any_host_but_still_no_web_page);
    tcase_add_test(all, every_address_is_served_with_a_token);
    tcase_add_test(all, a_token_guards_all_but_the_probes);
    tcase_add_test(all, a_start_that_cannot_work_names_the_flag);
    tcase_add_test(all, only_loopback_may_go_without_a_token_or_no_auth);
    tcase_add_test(all, help_shows_no_secret);
    tcase_add_test(all, the_environment_sets_flags_but_cannot_stage);
    return suite;
}
