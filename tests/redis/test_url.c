#include "common/random.h"
#include "lockcore/redis/url.h"
#include "tests/redis/helpers.h"

static const struct {
    const char *text, *described, *user, *password;
} good[] = {
    {"redis://host", "redis://host:6379", "", ""},
    {"redis://host/", "redis://host:6379", "", ""},
    {"\xEF\xBB\xBF REDIS://host:1/2 \r\n", "redis://host:1/2", "", ""},
    {"rediss://:pw@host?db=3", "rediss://host:6379/3", "", "pw"},
    {"redis://al%69ce:p%2F%25@ss:w@[::1]:7", "redis://[::1]:7", "alice", "p/%@ss:w"},
    {"redis://open:@[fe80::1%25eth0]", "redis://[fe80::1%eth0]:6379", "open", ""},
    {"unix:///run/redis@1/r.sock", "unix:///run/redis@1/r.sock", "", ""},
    {"unix://u:p@/run/a%20b?db=4", "unix:///run/a b?db=4", "u", "p"},
    {"redis+sentinel://a, b:2/shop", "redis+sentinel://a:26379,b:2/shop", "", ""},
    {"rediss+sentinel://:p@[::1]:1,b/m/5", "rediss+sentinel://[::1]:1,b:26379/m/5", "", "p"},
};

START_TEST(reads_each_form)
{
    redis_url url;
    cause why;
    char described[512];
    ck_assert(redis_is_url(good[_i].text));
    ck_assert_msg(redis_url_parse(good[_i].text, &url, &why), "%s", why.text);
    redis_url_describe(&url, described, sizeof described);
    ck_assert_str_eq(described, good[_i].described);
    ck_assert_str_eq(url.login.user, good[_i].user);
    ck_assert_str_eq(url.login.password, good[_i].password);
}
END_TEST

START_TEST(sentinels_have_their_own_login)
{
    redis_url url;
    ck_assert(redis_url_parse("redis+sentinel://:a@h/m?sentinel_user=u&sentinel_password=b@%26",
                              &url, NULL));
    ck_assert_str_eq(url.login.password, "a");
    ck_assert_str_eq(url.sentinel_login.user, "u");
    ck_assert_str_eq(url.sentinel_login.password, "b@&");
}
END_TEST

static const struct {
    const char *text, *cause;
} bad[] = {
    {"", "must start with"},
    {"http://:secret@host", "must start with"},
    {"redis://", "host is missing"},
    {"redis://:secret", "host is missing"},
    {"redis://user:secret", "port must be"},
    {"redis://host:0", "port must be"},
    {"redis://host:65536", "port must be"},
    {"redis://host:", "port must be"},
    {"redis://host/secret", "database must be"},
    {"redis://host/99999999999", "database must be"},
    {"redis://::1", "in brackets"},
    {"redis://[::1", "closing ]"},
    {"redis://[::1]6379", "only :port"},
    {"redis://a,b", "several hosts"},
    {"redis://a b", "has a space"},
    {"redis://secret@host", "user:password@"},
    {"redis://secret:12/34@host", "%2F"},
    {"redis://u:1?secret@host", "%3F"},
    {"redis://:secret%@host", "%25"},
    {"redis://:secret%00@host", "bad % escape"},
    {"unix://secret.sock", "must be absolute"},
    {"unix://:a@/secret@/r.sock", "%40"},
    {"redis+sentinel://a,b", "name is missing"},
    {"redis+sentinel://a/m?password=secret", "only options"},
    {"redis+sentinel://a/m&sentinel_password=secret", "start with ?"},
    {"redis+sentinel://a,password=secret/m", "no host name has"},
    {"redis+sentinel://a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a/m", "more than 16"},
};

START_TEST(names_the_cause_but_no_secret)
{
    redis_url url;
    cause why;
    ck_assert(!redis_url_parse(bad[_i].text, &url, &why));
    ASSERT_CONTAINS(why.text, bad[_i].cause);
    ck_assert_ptr_null(strstr(why.text, "secret"));
}
END_TEST

START_TEST(refuses_a_path_that_no_socket_can_have)
{
    char text[256];
    redis_url url;
    cause why;
    snprintf(text, sizeof text, "unix:///%0107d", 0);
    ck_assert(!redis_url_parse(text, &url, &why));
    ASSERT_CONTAINS(why.text, "longer than 107 bytes");
}
END_TEST

START_TEST(a_file_name_is_no_url)
{
    ck_assert(!redis_is_url("redis.db"));
    ck_assert(!redis_is_url("/data/redis://"));
    ck_assert(!redis_is_url(NULL));
}
END_TEST

START_TEST(any_escaped_password_comes_back)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char password[33] = "", text[256] = "redis://u:";
        for (int64_t i = 0, size = random_between(&seed, 1, 32); i < size; i++) {
            password[i] = (char)random_between(&seed, 1, 255);
            sprintf(text + strlen(text), "%%%02x", (unsigned char)password[i]);
        }
        sprintf(text + strlen(text), "@host");
        redis_url url;
        ck_assert(redis_url_parse(text, &url, NULL));
        ck_assert_str_eq(url.login.password, password);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis url");
    TCase *all = test_case(suite, "url");
    tcase_add_loop_test(all, reads_each_form, 0, sizeof good / sizeof *good);
    tcase_add_test(all, sentinels_have_their_own_login);
    tcase_add_loop_test(all, names_the_cause_but_no_secret, 0, sizeof bad / sizeof *bad);
    tcase_add_test(all, refuses_a_path_that_no_socket_can_have);
    tcase_add_test(all, a_file_name_is_no_url);
    tcase_add_test(all, any_escaped_password_comes_back);
    return suite;
}
