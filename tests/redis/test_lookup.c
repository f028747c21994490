/* Host names, through a resolver of this program's own that never leaves the machine. */
#include <dlfcn.h>
#include <netdb.h>

#include "tests/redis/helpers.h"

static atomic_bool resolver_is_stuck;
static atomic_int stuck_lookups;

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo numeric = *req;
    numeric.ai_flags |= AI_NUMERICHOST;
    if (req->ai_flags & AI_NUMERICHOST || strcmp(name, "shop.test") != 0)
        return real(name, service, &numeric, pai);
    stuck_lookups++;
    while (resolver_is_stuck)
        clock_sleep_ms(1);
    stuck_lookups--;
    int error = real("127.0.0.2", service, &numeric, pai);
    return error != 0 ? error : real("127.0.0.1", service, &numeric, &(*pai)->ai_next);
}

START_TEST(each_address_of_a_name_is_tried)
{
    rig *r = rig_open();
    int port = rig_redis_port(rig_redis_start(r, NULL));
    redis_client *client = open_client(rig_format(r, "redis://shop.test:%d", port), &patient);
    ck_assert_int_eq(increment(client, "n"), 1);
    redis_close(client);
    rig_close(r);
}
END_TEST

START_TEST(an_unknown_name_is_named)
{
    redis_client *client;
    cause why;
    ck_assert_int_eq(redis_open("redis://typo.test", &patient, CLOCK_NEVER, &client, &why),
                     REDIS_OPEN_UNREACHABLE);
    ASSERT_CONTAINS(why.text, "typo.test:6379: cannot look up the host");
}
END_TEST

START_TEST(a_stuck_resolver_does_not_outlast_the_deadline)
{
    redis_client *client;
    cause why;
    resolver_is_stuck = true;
    ck_assert_int_eq(redis_open("redis://shop.test", NULL, clock_after_ms(500), &client, &why),
                     REDIS_OPEN_UNREACHABLE);
    ASSERT_CONTAINS(why.text, "not resolved in time");
    WAIT_UNTIL(stuck_lookups == 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis lookup");
    TCase *all = test_case(suite, "lookup");
    tcase_add_test(all, each_address_of_a_name_is_tried);
    tcase_add_test(all, an_unknown_name_is_named);
    tcase_add_test(all, a_stuck_resolver_does_not_outlast_the_deadline);
    return suite;
}
