/* Requests as text in, operations or refusals out. No server. */
#include <stdio.h>
#include <stdlib.h>

#include "common/random.h"
#include "service/http/reply.h"
#include "tests/http/raw.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define COMPOSED "caf\xC3\xA9"
#define DECOMPOSED "cafe\xCC\x81"

static request parsed;

/* `line` is "METHOD TARGET"; `pairs` holds header names and values in turn. */
static bool parse_with(const char *line, const char *const *pairs, const char *body)
{
    request_clear(&parsed);
    char method[16];
    sscanf(line, "%15s", method);
    request_head head = {.method = method, .target = strchr(line, ' ') + 1, .version = "HTTP/1.1"};
    headers_add(&head.headers, "Host", "localhost");
    for (; pairs != NULL && *pairs != NULL; pairs += 2)
        headers_add(&head.headers, pairs[0], pairs[1]);
    if (request_read_head(&parsed, &head, &(access_policy){.own_host = "127.0.0.1"}))
        request_add_body(&parsed, body, strlen(body));
    return request_finish(&parsed);
}

static bool parse(const char *line, const char *body)
{
    return parse_with(line, NULL, body);
}

static void assert_refused(unsigned status, const char *part)
{
    ck_assert_uint_eq(problem_type_of(parsed.refusal.kind)->status, status);
    ASSERT_HOLDS(parsed.refusal.detail, part);
}

#define ORDER "POST /orders"
#define ORDER_OF(quantity) ORDER, "{\"sku\":\"a\",\"quantity\":" quantity "}"

static const struct {
    const char *line, *body;
    unsigned status;
    const char *detail;
} REFUSALS[] = {
    {"GET /", "", 404, "/openapi.json"},
    {"GET /stock/a/b", "", 404, "%2F"},
    {"GET /orders/7", "", 404, "UUID"},
    {"DELETE /stock/a", "", 405, "GET, HEAD, PUT"},
    {"GET /stock/", "", 400, "is empty"},
    {"GET /stock/100%", "", 400, "%25"},
    {"GET /stock/a%00b", "", 400, "%00"},
    {"GET /stock/a%0Ab", "", 400, "U+000A"},
    {"GET /stock/a%C2%85", "", 400, "U+0085"},
    {"GET /stock/caf%E9", "", 400, "not UTF-8"},
    {"GET /stock/%ED%A0%80", "", 400, "not UTF-8"},
    {"GET /stock?limit=0", "", 400, "'limit'"},
    {"GET /stock?limit=1001", "", 400, "1 to 1000"},
    {"GET /stock?limit=5x", "", 400, "'5x'"},
    {"GET /stock?limit", "", 400, "'limit'"},
    {"GET /stock?limit=1&limit=2", "", 400, "'limit' is repeated"},
    {"GET /stock?sku=a", "", 400, "'sku'"},
    {"GET /audit?sku=", "", 400, "is empty"},
    {"POST /orders?lock=off", "{\"sku\":\"a\"}", 400, "'lock'"},
    {ORDER, "", 400, "empty"},
    {ORDER, "sku=a-01&quantity=2", 400, "like a form"},
    {ORDER, "{sku:a}", 400, "lacks its double quotes"},
    {ORDER, "{'sku':'a'}", 400, "single quotes"},
    {ORDER, "{\"sku\":\"a\",\n}", 400, "a comma stands before"},
    {ORDER, "/* note */ {\"sku\":\"a\"}", 400, "a comment"},
    {ORDER, "{“sku”:“a”}", 400, "curly quotes"},
    {ORDER, "{\"sku\":\"a\"", 400, "ends too early"},
    {ORDER, "{\"sku\":\"a\"} {}", 400, "near byte 13"},
    {ORDER, "[]", 400, "JSON object"},
    {ORDER, "{}", 400, "'sku' is missing"},
    {ORDER, "{\"sku\":7}", 400, "'sku' must be a string"},
    {ORDER, "{\"SKU\":\"a\"}", 400, "unknown member 'SKU'"},
    {ORDER, "{\"sku\":\"a\",\"qty\":2}", 400, "unknown member 'qty'"},
    {ORDER, "{\"sku\":\"a\",\"sku\":\"b\"}", 400, "'sku' is repeated"},
    {ORDER, "{\"sku\":\"a\\u0000b\"}", 400, "U+0000"},
    {ORDER, "{\"sku\\u0000x\":\"a\"}", 400, "U+0000"},
    {ORDER, "{\"sku\":\"a\\uZZZZb\"}", 400, "four hex digits"},
    {ORDER, "{\"sku\":\"a\\ud800\"}", 400, "not JSON"},
    {ORDER, "{\"sku\":\"a\tb\"}", 400, "U+0009"},
    {ORDER, "{\"sku\":\"caf\xE9\"}", 400, "not UTF-8"},
    {ORDER, "{\"sku\":[[[[[[[[1]]]]]]]]}", 400, "deeper than 8"},
    {ORDER_OF("0"), 400, "from 1 to"},
    {ORDER_OF("-1"), 400, "from 1 to"},
    {ORDER_OF("1.5"), 400, "whole number"},
    {ORDER_OF("null"), 400, "whole number"},
    {ORDER_OF("\"2\""), 400, "without quotes"},
    {ORDER_OF("1000000000001"), 400, "to 1000000000000"},
    {ORDER_OF("18446744073709551617"), 400, "'quantity'"},
    {ORDER_OF("1.0000000000000000001"), 400, "exactly"},
    {ORDER_OF("1e999"), 400, "exactly"},
    {ORDER_OF("010"), 400, "leading zero"},
    {ORDER_OF("1."), 400, "not a JSON number"},
    {ORDER, "{\"items\":[]}", 400, "one line or more"},
    {ORDER, "{\"items\":[{\"sku\":\"a\"}],\"quantity\":2}", 400, "not both"},
    {ORDER, "{\"items\":[{\"sku\":\"a\"},{\"sku\":\"\"}]}", 400, "items[1]: 'sku' is empty"},
    {"PUT /stock/a", "{}", 400, "'quantity' is missing"},
    {"PUT /stock/a", "{\"quantity\":1e-999}", 400, "exactly"},
    {"POST /stock/a/adjust", "{\"quantity\":1}", 400, "\"delta\""},
    {"POST /orders/01900000-0000-7000-8000-000000000000/cancel", "{\"sku\":\"a\"}", 400, "'sku'"},
};

START_TEST(a_bad_request_is_refused_with_its_cause)
{
    for (int i = 0; i < COUNT(REFUSALS); i++) {
        ck_assert_msg(!parse(REFUSALS[i].line, REFUSALS[i].body), "accepted: %s %s",
                      REFUSALS[i].line, REFUSALS[i].body);
        assert_refused(REFUSALS[i].status, REFUSALS[i].detail);
    }
}
END_TEST

START_TEST(bodies_as_people_save_them_mean_the_same)
{
    const char *const bodies[] = {
        "{\"sku\":\"" COMPOSED "\",\"quantity\":20}",
        "\xEF\xBB\xBF{\"sku\":\"" COMPOSED "\",\"quantity\":20}",
        "\r\n{\r\n\t\"quantity\" : 20 ,\r\n\t\"sku\" : \"" COMPOSED "\"\r\n}\r\n\r\n",
        "{\"sku\":\"" DECOMPOSED "\",\"quantity\":20.0}",
        "{\"s\\u006bu\":\"cafe\\u0301\",\"quantity\":2E+1}",
        "{\"items\":[{\"sku\":\"caf\\u00e9\",\"quantity\":20}]}",
    };
    for (int i = 0; i < COUNT(bodies); i++) {
        ck_assert_msg(parse(ORDER, bodies[i]), "%s", parsed.refusal.detail);
        ck_assert_uint_eq(parsed.op.order.line_count, 1);
        ck_assert_str_eq(parsed.op.order.lines[0].sku, COMPOSED);
        ck_assert_int_eq(parsed.op.order.lines[0].quantity, 20);
    }
}
END_TEST

START_TEST(numbers_past_32_bits_stay_exact)
{
    ck_assert(parse(ORDER_OF("3000000001")));
    ck_assert_int_eq(parsed.op.order.lines[0].quantity, 3000000001);
    ck_assert(parse("POST /stock/a/adjust", "{\"delta\":-1000000000000}"));
    ck_assert_int_eq(parsed.op.amount, -QUANTITY_MAX);
}
END_TEST

START_TEST(paths_are_matched_before_they_are_decoded)
{
    ck_assert(parse("GET /stock/a%2Fadjust", ""));
    ck_assert_str_eq(parsed.op.item.sku, "a/adjust");
    ck_assert(parse("HEAD http://localhost:1/stock/c++%2525", ""));
    ck_assert_str_eq(parsed.op.item.sku, "c++%25");
    ck_assert(parse("GET /stock/" DECOMPOSED, ""));
    ck_assert_str_eq(parsed.op.item.sku, COMPOSED);
    ck_assert(parse("GET /stock?&after=a+b%26" DECOMPOSED "&limit=1000&", ""));
    ck_assert_str_eq(parsed.op.page.after, "a b&" COMPOSED);
    ck_assert_uint_eq(parsed.op.page.limit, 1000);
    ck_assert(parse("GET /orders?after=", ""));
    ck_assert_uint_eq(parsed.op.page.limit, 100);
    ck_assert(parse("GET /healthz?nocache=1", ""));
}
END_TEST

START_TEST(limits_are_exact)
{
    rig *r = rig_open();
    ck_assert(parse(rig_format(r, "GET /stock/%s", raw_repeat(r, "a", 128)), ""));
    ck_assert(parse(rig_format(r, "GET /stock/%s", raw_repeat(r, "e\xCC\x81", 64)), ""));
    ck_assert(!parse(rig_format(r, "GET /stock/%s", raw_repeat(r, "a", 129)), ""));
    assert_refused(400, "129 bytes");

    const char *line =
        rig_format(r, "    {\r\n      \"sku\": \"%s\",\r\n      \"quantity\": 1\r\n},",
                   raw_repeat(r, "\\u00e9", 64));
    ck_assert(
        parse(ORDER, rig_format(r, "{\"items\":[%s{\"sku\":\"a\"}]}", raw_repeat(r, line, 99))));
    ck_assert_uint_eq(parsed.op.order.line_count, 100);
    parse(ORDER, rig_format(r, "{\"items\":[%s{\"sku\":\"a\"}]}", raw_repeat(r, line, 100)));
    assert_refused(413, "101 lines");

    ck_assert(parse(ORDER, rig_format(r, "%65536s", RAW_WIDGET)));
    parse(ORDER, rig_format(r, "%65537s", RAW_WIDGET));
    assert_refused(413, "65536");

    ck_assert(
        parse_with(ORDER, RIG_LIST("Idempotency-Key", rig_format(r, "\"%0255d\"", 1)), RAW_WIDGET));
    parse_with(ORDER, RIG_LIST("Idempotency-Key", rig_format(r, "%0256d", 1)), RAW_WIDGET);
    assert_refused(400, "255");
}
END_TEST

START_TEST(a_key_is_the_same_quoted_or_bare)
{
    const char *const spellings[] = {"a\\b c", "a\\b c \t", "\"a\\\\b c\"", "\"a\\b c\" "};
    for (int i = 0; i < COUNT(spellings); i++) {
        ck_assert(parse_with(ORDER, RIG_LIST("idempotency-key", spellings[i]), RAW_WIDGET));
        ck_assert_str_eq(parsed.op.key, "a\\b c");
    }
    const char *const bad[] = {"", "\"\"", "\"", "\"a", "\"a\\\"", "\"a\"b", "a\x01", "\xFF"};
    for (int i = 0; i < COUNT(bad); i++) {
        parse_with(ORDER, RIG_LIST("Idempotency-Key", bad[i]), RAW_WIDGET);
        assert_refused(400, "Idempotency-Key");
    }
    parse_with(ORDER, RIG_LIST("Idempotency-Key", "a", "Idempotency-Key", "b"), RAW_WIDGET);
    assert_refused(400, "repeated");
}
END_TEST

START_TEST(a_key_is_ignored_only_where_a_retry_is_harmless)
{
    const char *const *key = RIG_LIST("Idempotency-Key", "a");
    ck_assert(parse_with("PUT /stock/a", key, "{\"quantity\":1}"));
    ck_assert_str_eq(parsed.op.key, "");
    ck_assert(parse_with("GET /healthz", key, ""));
    parse_with("POST /stock/a/adjust", key, "{\"delta\":1}");
    assert_refused(400, "takes no Idempotency-Key");
}
END_TEST

static const char *random_sku(rig *r, uint64_t *seed)
{
    static const char *const PIECES[] = {"a", "7",  "/", "%",   "%2F", "\"", "\\", "\\u0000",
                                         "+", " ",  "&", "=",   "?",   "#",  "{",  "[",
                                         "-", "01", ".", "<b>", "ß",   "商", "ש",  "😀"};
    const char *sku = "";
    for (int64_t left = random_between(seed, 1, 12); left > 0; left--)
        sku = rig_format(r, "%s%s", sku, PIECES[random_between(seed, 0, COUNT(PIECES) - 1)]);
    return sku;
}

START_TEST(any_sku_is_the_same_in_path_query_body_and_reply)
{
    rig *r = rig_open();
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        const char *sku = random_sku(r, &seed);
        char escaped[3 * SKU_MAX + 1];
        for (size_t i = 0; sku[i] != '\0'; i++)
            sprintf(escaped + 3 * i, "%%%02x", (unsigned char)sku[i]);
        ck_assert(parse(rig_format(r, "GET /audit?sku=%s", escaped), ""));
        ck_assert_str_eq(parsed.op.item.sku, sku);
        ck_assert(parse(rig_format(r, "GET /stock/%s", escaped), ""));

        reply answer = {0};
        reply_with_outcome(&answer, &parsed);
        memcpy(strstr(answer.body.bytes, ",\"available\":0"), "}", 2);
        ck_assert_msg(parse(ORDER, answer.body.bytes), "%s", parsed.refusal.detail);
        ck_assert_str_eq(parsed.op.order.lines[0].sku, sku);
        reply_clear(&answer);
    }
}
END_TEST

START_TEST(a_detail_cut_inside_a_character_stays_utf8)
{
    rig *r = rig_open();
    parse(ORDER, rig_format(r, "{\"a%s\":1}", raw_repeat(r, "商", 40)));
    assert_refused(400, "商?\?'");
}
END_TEST

START_TEST(an_unknown_outcome_names_the_order_to_look_up)
{
    ck_assert(parse(ORDER, RAW_WIDGET));
    parsed.op.outcome = OUTCOME_UNKNOWN;
    ck_assert(order_id_parse("01900000-0000-7000-8000-00000000000a", &parsed.op.order.id));
    reply answer = {0};
    reply_with_outcome(&answer, &parsed);
    ck_assert_uint_eq(answer.status, 504);
    ASSERT_HOLDS(answer.body.bytes, ",\"id\":\"01900000-0000-7000-8000-00000000000a\"}");
    reply_clear(&answer);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http parsing");
    TCase *all = test_case(suite, "parsing");
    tcase_add_test(all, a_bad_request_is_refused_with_its_cause);
    tcase_add_test(all, bodies_as_people_save_them_mean_the_same);
    tcase_add_test(all, numbers_past_32_bits_stay_exact);
    tcase_add_test(all, paths_are_matched_before_they_are_decoded);
    tcase_add_test(all, limits_are_exact);
    tcase_add_test(all, a_key_is_the_same_quoted_or_bare);
    tcase_add_test(all, a_key_is_ignored_only_where_a_retry_is_harmless);
    tcase_add_test(all, any_sku_is_the_same_in_path_query_body_and_reply);
    tcase_add_test(all, a_detail_cut_inside_a_character_stays_utf8);
    tcase_add_test(all, an_unknown_outcome_names_the_order_to_look_up);
    return suite;
}
