/* Each call of the API, against a real instance. */
#include "tests/http/raw.h"

static rig *r;
static rig_instance *instance;

static void open_shop(void)
{
    instance = raw_shop(NULL, NULL)->instances[0];
    r = instance->rig;
}

/* Under ASan, a clean stop is also the check for leaks. */
static void close_shop(void)
{
    ck_assert_int_eq(rig_terminate(instance->process), 0);
}

static const rig_reply *expect(int status, const char *method, const char *path, const char *body)
{
    const rig_reply *reply = rig_call(instance, method, path, body);
    ck_assert_msg(reply->status == status, "%s %s: %d %s", method, path, reply->status,
                  reply->body);
    ck_assert_ptr_nonnull(reply->json);
    ck_assert_pstr_eq(rig_reply_header(reply, "Content-Type"),
                      status < 400 ? "application/json" : "application/problem+json");
    if (status >= 400)
        ck_assert_int_eq(rig_reply_number(reply, "status"), status);
    return reply;
}

static const rig_reply *order_with_key(const char *key, const char *body)
{
    return rig_http(r, (rig_request){"POST", instance->url, "/orders", body,
                                     RIG_LIST(rig_format(r, "Idempotency-Key: %s", key))});
}

START_TEST(stock_is_set_adjusted_and_read)
{
    expect(404, "GET", "/stock/a", NULL);
    expect(404, "POST", "/stock/a/adjust", "{\"delta\":1}");
    expect(201, "PUT", "/stock/a", "{\"quantity\":5}");
    expect(200, "PUT", "/stock/a", "{\"quantity\":1000000000000}");
    expect(200, "POST", "/stock/a/adjust", "{\"delta\":-999999999997}");
    const rig_reply *refused = expect(409, "POST", "/stock/a/adjust", "{\"delta\":-4}");
    ck_assert_int_eq(rig_reply_number(refused, "requested"), 4);
    ck_assert_str_eq(expect(200, "GET", "/stock/a", NULL)->body,
                     "{\"sku\":\"a\",\"available\":3,\"sold\":0,\"supplied\":3}\n");
}
END_TEST

START_TEST(an_order_is_placed_read_and_cancelled)
{
    const rig_reply *placed = expect(201, "POST", "/orders", "{\"sku\":\"widget\",\"quantity\":2}");
    const char *path = rig_format(r, "/orders/%s", rig_reply_text(placed, "id"));
    ck_assert_pstr_eq(rig_reply_header(placed, "Location"), path);
    ck_assert_str_eq(rig_reply_text(placed, "status"), "placed");
    ck_assert_int_eq(rig_reply_number(placed, "items.0.quantity"), 2);
    ck_assert_uint_gt(strlen(rig_reply_text(placed, "token")), 1);
    ck_assert_str_eq(expect(200, "GET", path, NULL)->body, placed->body);
    ck_assert_int_eq(raw_available(instance), 98);

    for (int i = 0; i < 2; i++) {
        const rig_reply *cancelled = expect(200, "POST", rig_format(r, "%s/cancel", path), NULL);
        ck_assert_str_eq(rig_reply_text(cancelled, "status"), "cancelled");
    }
    ck_assert_int_eq(raw_available(instance), 100);
    expect(404, "GET", "/orders/01900000-0000-7000-8000-000000000000", NULL);
    expect(404, "POST", "/orders/01900000-0000-7000-8000-000000000000/cancel", "{}");
}
END_TEST

START_TEST(a_refused_order_says_why_and_changes_nothing)
{
    rig_put_stock(instance, "a", 1);
    const rig_reply *refused =
        expect(409, "POST", "/orders",
               "{\"items\":[{\"sku\":\"widget\"},{\"sku\":\"a\",\"quantity\":2}]}");
    ck_assert_str_eq(rig_reply_text(refused, "type"), "/problems/out-of-stock");
    ck_assert_str_eq(rig_reply_text(refused, "sku"), "a");
    ck_assert_int_eq(rig_reply_number(refused, "requested"), 2);
    ck_assert_int_eq(rig_reply_number(refused, "available"), 1);
    expect(404, "POST", "/orders", "{\"items\":[{\"sku\":\"widget\"},{\"sku\":\"b\"}]}");
    expect(400, "POST", "/orders", "{\"sku\":\"widget\\u0000x\"}");
    expect(400, "POST", "/orders", "sku=widget");
    ck_assert_pstr_eq(rig_reply_header(expect(405, "PUT", "/orders", RAW_WIDGET), "Allow"),
                      "POST, GET, HEAD");
    ck_assert_int_eq(raw_available(instance), 100);
    ck_assert_str_eq(expect(200, "GET", "/orders", NULL)->body, "{\"orders\":[],\"next\":null}\n");
}
END_TEST

START_TEST(a_repeated_key_replays_the_first_order)
{
    const rig_reply *first = order_with_key("k", RAW_WIDGET);
    const rig_reply *again = order_with_key("\"k\"", "{\"quantity\": 1, \"sku\": \"widget\"}");
    ck_assert_int_eq(again->status, 201);
    ck_assert_str_eq(again->body, first->body);
    ck_assert_ptr_null(rig_reply_header(first, "Idempotent-Replayed"));
    ck_assert_pstr_eq(rig_reply_header(again, "Idempotent-Replayed"), "true");
    ck_assert_int_eq(order_with_key("k", "{\"sku\":\"widget\",\"quantity\":2}")->status, 422);
    ck_assert_int_eq(raw_available(instance), 99);
}
END_TEST

START_TEST(an_awkward_sku_stays_one_item)
{
    expect(201, "PUT", "/stock/%22a%2Fb%25+%5C%20cafe%CC%81", "{\"quantity\":3}");
    expect(201, "POST", "/orders", "{\"sku\":\"\\\"a/b%+\\\\ caf\\u00e9\"}");
    const rig_reply *audit = expect(200, "GET", "/audit?sku=%22a/b%25%2B%5C+caf%C3%A9", NULL);
    ck_assert_str_eq(rig_reply_text(audit, "items.0.sku"), "\"a/b%+\\ caf\xC3\xA9");
    ck_assert_int_eq(rig_reply_number(audit, "items.0.sold"), 1);
    ck_assert_int_eq(rig_reply_number(audit, "ok"), true);
    expect(404, "GET", "/audit?sku=nothing", NULL);
}
END_TEST

static int count_by_pages(const char *path, const char *member)
{
    int count = 0;
    const char *after = "";
    do {
        const rig_reply *page =
            expect(200, "GET", rig_format(r, "%s?limit=2&after=%s", path, after), NULL);
        int size = cJSON_GetArraySize(rig_json_at(page->json, member));
        ck_assert_int_le(size, 2);
        count += size;
        after = rig_reply_text(page, "next");
    } while (*after != '\0');
    return count;
}

START_TEST(lists_come_in_pages)
{
    for (int i = 0; i < 4; i++) {
        rig_put_stock(instance, rig_format(r, "item-%d", i), 1);
        expect(201, "POST", "/orders", RAW_WIDGET);
    }
    ck_assert_int_eq(count_by_pages("/stock", "items"), 5);
    ck_assert_int_eq(count_by_pages("/orders", "orders"), 4);
    expect(400, "GET", "/orders?after=nonsense", NULL);
}
END_TEST

START_TEST(metrics_count_what_happened)
{
    expect(201, "POST", "/orders", RAW_WIDGET);
    expect(409, "POST", "/orders", "{\"sku\":\"widget\",\"quantity\":100}");
    ck_assert(rig_metric(instance, "stocklock_orders_total{outcome=\"placed\"}") == 1);
    ck_assert(rig_metric(instance, "stocklock_orders_total{outcome=\"out_of_stock\"}") == 1);
    ck_assert(rig_metric(instance, "stocklock_fence_refusals_total") == 0);
    ck_assert(rig_metric(instance, "stocklock_batch_size_bucket{le=\"+Inf\"}") == 3);
    ck_assert(rig_metric(instance, "stocklock_lock_wait_seconds_count") == 3);
    ck_assert(rig_metric(instance, "stocklock_lock_hold_seconds_sum") > 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http api");
    TCase *all = test_case(suite, "api");
    tcase_add_checked_fixture(all, open_shop, close_shop);
    tcase_add_test(all, stock_is_set_adjusted_and_read);
    tcase_add_test(all, an_order_is_placed_read_and_cancelled);
    tcase_add_test(all, a_refused_order_says_why_and_changes_nothing);
    tcase_add_test(all, a_repeated_key_replays_the_first_order);
    tcase_add_test(all, an_awkward_sku_stays_one_item);
    tcase_add_test(all, lists_come_in_pages);
    tcase_add_test(all, metrics_count_what_happened);
    return suite;
}
