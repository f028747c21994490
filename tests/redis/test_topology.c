#include "lockcore/redis/topology.h"
#include "tests/redis/helpers.h"

static const redis_endpoint asked = {"asked", 1};
static redisReply *last;

/* Valid until the next call. */
static const redisReply *reply_of(const char *bytes)
{
    freeReplyObject(last);
    redisReader *reader = redisReaderCreate();
    redisReaderFeed(reader, bytes, strlen(bytes));
    ck_assert_int_eq(redisReaderGetReply(reader, (void **)&last), REDIS_OK);
    ck_assert_ptr_nonnull(last);
    redisReaderFree(reader);
    return last;
}

START_TEST(hashes_keys_and_tags)
{
    ck_assert_int_eq(redis_key_slot(redis_text("123456789")), 0x31c3);
    ck_assert_int_eq(redis_key_slot(redis_text("a{123456789}{b}")), 0x31c3);
    ck_assert_int_ne(redis_key_slot(redis_text("{}{123456789}")), 0x31c3);
    ck_assert_int_eq(redis_key_slot((redis_arg){NULL, 0}), 0);
}
END_TEST

START_TEST(tells_refusals_by_their_first_word)
{
    ck_assert_int_eq(redis_refusal_in(reply_of("-BUSY running\r\n")), REDIS_REFUSAL_LATER);
    ck_assert_int_eq(redis_refusal_in(reply_of("-BUSYKEY exists\r\n")), REDIS_REFUSAL_NONE);
    ck_assert_int_eq(redis_refusal_in(reply_of("-ERR MOVED 1 a:1\r\n")), REDIS_REFUSAL_NONE);
    ck_assert_int_eq(redis_refusal_in(reply_of("+MOVED 1 a:1\r\n")), REDIS_REFUSAL_NONE);
}
END_TEST

START_TEST(reads_redirects)
{
    int slot;
    redis_endpoint to;
    ck_assert(redis_parse_redirect(reply_of("-MOVED 16383 ::1:7000\r\n"), &asked, &slot, &to));
    ck_assert_int_eq(slot, 16383);
    ck_assert(redis_endpoint_equal(&to, &(redis_endpoint){"::1", 7000}));
    ck_assert(redis_parse_redirect(reply_of("-ASK 0 :7001\r\n"), &asked, &slot, &to));
    ck_assert(redis_endpoint_equal(&to, &(redis_endpoint){"asked", 7001}));
    const char *bad[] = {"-MOVED 16384 a:1\r\n", "-MOVED 1 a:0\r\n", "-MOVED 1 ?:1\r\n",
                         "-MOVED 1 a\r\n",       "-MOVED\r\n",       ":1\r\n"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        ck_assert(!redis_parse_redirect(reply_of(bad[i]), &asked, &slot, &to));
}
END_TEST

START_TEST(reads_slot_ranges)
{
    redis_slot_range range;
    redis_endpoint node;
    const redisReply *element =
        reply_of("*4\r\n:5\r\n:9\r\n*2\r\n$0\r\n\r\n:7000\r\n*2\r\n$1\r\nb\r\n:7001\r\n");
    ck_assert(redis_parse_slot_range(element, &range));
    ck_assert(range.first == 5 && range.last == 9 && range.node_count == 2);
    ck_assert(redis_parse_slot_node(element, 0, &asked, &node));
    ck_assert(redis_endpoint_equal(&node, &(redis_endpoint){"asked", 7000}));
    ck_assert(redis_parse_slot_node(element, 1, &asked, &node));
    ck_assert(redis_endpoint_equal(&node, &(redis_endpoint){"b", 7001}));
    ck_assert(!redis_parse_slot_node(element, 2, &asked, &node));
    ck_assert(!redis_parse_slot_range(reply_of("*3\r\n:9\r\n:5\r\n*0\r\n"), &range));
    ck_assert(!redis_parse_slot_range(reply_of("*3\r\n:0\r\n:16384\r\n*0\r\n"), &range));
}
END_TEST

START_TEST(counts_only_replicas_that_are_online)
{
    redis_role role;
    ck_assert(redis_parse_role(reply_of("$30\r\n#\nrole:master\nip=a,state=onlin\r\n"), &role));
    ck_assert(role.primary && !role.has_replicas);
    ck_assert(redis_parse_role(reply_of("$31\r\n#\nrole:master\nip=a,state=online\r\n"), &role));
    ck_assert(role.primary && role.has_replicas);
    ck_assert(redis_parse_role(reply_of("*1\r\n$5\r\nslave\r\n"), &role));
    ck_assert(!role.primary);
    ck_assert(!redis_parse_role(reply_of("-NOPERM no\r\n"), &role));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis topology");
    TCase *all = test_case(suite, "topology");
    tcase_add_test(all, hashes_keys_and_tags);
    tcase_add_test(all, tells_refusals_by_their_first_word);
    tcase_add_test(all, reads_redirects);
    tcase_add_test(all, reads_slot_ranges);
    tcase_add_test(all, counts_only_replicas_that_are_online);
    return suite;
}
