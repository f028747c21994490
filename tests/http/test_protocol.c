/* HTTP as it is on the wire, and the traps of libmicrohttpd. */
#include <sys/socket.h>
#include <unistd.h>

#include "tests/http/raw.h"

#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define CHUNKS "\r\n7\r\n{\"sku\":\r\n9\r\n\"widget\"}\r\n0\r\n\r\n"

static rig *r;
static rig_instance *instance;

static void open_shop(void)
{
    instance = raw_shop(NULL, NULL)->instances[0];
    r = instance->rig;
}

static void close_shop(void)
{
    ck_assert_int_eq(rig_terminate(instance->process), 0);
}

START_TEST(ambiguous_framing_is_refused_and_ends_the_connection)
{
    const char *const requests[] = {
        RAW_POST "Content-Length: 16\r\nContent-Length: 0\r\n\r\n" RAW_WIDGET,
        RAW_POST "Content-Length: 16\r\n" CHUNKED CHUNKS,
        RAW_POST CHUNKED CHUNKED CHUNKS,
        RAW_POST "Transfer-Encoding: gzip\r\n\r\n" RAW_WIDGET,
        RAW_POST "Transfer-Encoding : chunked\r\n" CHUNKS,
        RAW_POST "Host: localhost\r\nContent-Length: 16\r\n\r\n" RAW_WIDGET,
        "POST /orders HTTP/1.0\r\n" CHUNKED CHUNKS,
        "POST /orders HTTP/1.1\r\nContent-Length: 16\r\n\r\n" RAW_WIDGET,
    };
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        int socket = raw_start(instance, rig_format(r, "%s%s", requests[i], RAW_ORDER));
        ck_assert_msg(raw_read(socket).status == 400, "not refused: %s", requests[i]);
        ck_assert_msg(raw_ends(socket), "went on after: %s", requests[i]);
    }
    ck_assert_int_eq(raw_available(instance), 100);
}
END_TEST

/* Newer versions of libmicrohttpd join the lines, which is as good as a refusal. */
START_TEST(a_folded_key_does_not_vanish)
{
    for (int i = 0; i < 2; i++)
        raw_call(instance,
                 RAW_POST "Idempotency-Key: a\r\n b\r\nContent-Length: 16\r\n\r\n" RAW_WIDGET);
    ck_assert_int_ge(raw_available(instance), 99);
}
END_TEST

START_TEST(one_connection_carries_every_kind_of_request)
{
    int socket = raw_start(instance, RAW_ORDER RAW_HEALTH RAW_POST CHUNKED CHUNKS RAW_POST
                           "Content-Length: 1\r\n\r\n{");
    const int statuses[] = {201, 200, 201, 400};
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        ck_assert_int_eq(raw_read(socket).status, statuses[i]);

    raw_send(socket, RAW_POST "Expect: 100-continue\r\nContent-Length: 16\r\n\r\n");
    ck_assert_int_eq(raw_read(socket).status, 100);
    raw_send(socket, RAW_WIDGET);
    ck_assert_int_eq(raw_read(socket).status, 201);

    raw_send(socket, "HEAD /stock/widget HTTP/1.0\r\n\r\n");
    raw_reply head = raw_read(socket);
    ck_assert_int_eq(head.status, 200);
    ck_assert_str_eq(strstr(head.text, "\r\n\r\n"), "\r\n\r\n");
}
END_TEST

START_TEST(a_client_that_has_closed_its_sending_side_is_answered)
{
    rig_freeze(instance->process);
    int socket = raw_start(instance, RAW_HEALTH);
    shutdown(socket, SHUT_WR);
    rig_thaw(instance->process);
    ck_assert_int_eq(raw_read(socket).status, 200);
    ck_assert(raw_ends(socket));
}
END_TEST

START_TEST(a_large_body_gets_413)
{
    int socket = raw_connect(instance);
    ck_assert(
        raw_send(socket, rig_format(r, RAW_POST "Content-Length: 4000000\r\n\r\n%4000000s", "")));
    ck_assert_int_eq(raw_read(socket).status, 413);
    raw_send(socket, rig_format(r, RAW_POST CHUNKED "\r\n20000\r\n%131072s\r\n0\r\n\r\n", ""));
    ck_assert_int_eq(raw_read(socket).status, 413);

    const char *const never_sent[] = {RAW_POST
                                      "Content-Length: 70000\r\nExpect: 100-continue\r\n\r\n",
                                      RAW_POST "Content-Length: 9000000000\r\n\r\n"};
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(raw_call(instance, never_sent[i]).status, 413);

    const char *megabyte = rig_format(r, "100000\r\n%1048576s\r\n", "");
    raw_send(socket, RAW_POST CHUNKED "\r\n");
    for (int sent = 0; sent < 17 && raw_send(socket, megabyte); sent++)
        continue;
    ck_assert_int_eq(raw_read(socket).status, 413);
}
END_TEST

START_TEST(headers_fit_up_to_their_limit)
{
    const char *many = raw_repeat(r, "X-Note: a\r\n", 40);
    const char *head = rig_format(r, RAW_POST "Content-Length: 16\r\n%sX-Padding: ", many);
    int room = 8192 - (int)strlen(head) - (int)strlen("\r\n\r\n");
    ck_assert_int_eq(
        raw_call(instance, rig_format(r, "%s%0*d\r\n\r\n" RAW_WIDGET, head, room, 0)).status, 201);
    raw_reply refused =
        raw_call(instance, rig_format(r, "%s%0*d\r\n\r\n" RAW_WIDGET, head, room + 1, 0));
    ASSERT_HOLDS(refused.text, "/problems/headers-too-large");
    ck_assert_int_eq(raw_call(instance, rig_format(r, "%s%020000d\r\n\r\n", head, 0)).status, 431);

    const char *with_cookie =
        rig_format(r, RAW_POST "Content-Length: 16\r\nCookie: a=%04096d\r\n\r\n" RAW_WIDGET, 0);
    ck_assert_int_eq(raw_call(instance, with_cookie).status, 201);
}
END_TEST

/* Every size of head must end in a reply that tells the truth, also where libmicrohttpd's pool is
 * just full. */
START_TEST(no_order_is_placed_without_room_for_its_reply)
{
    rig_put_stock(instance, "widget", 1000);
    int placed = 0;
    for (int size = 4096; size < 7000; size += 32)
        placed +=
            raw_call(instance,
                     rig_format(r,
                                RAW_POST "Cookie: a=%0*d\r\nContent-Length: 16\r\n\r\n" RAW_WIDGET,
                                size, 0))
                .status == 201;
    for (size_t count = 40; count < 260; count++) {
        const char *many = raw_repeat(r, "X-Note: abcdefgh\r\n", count);
        placed += raw_call(instance,
                           rig_format(r, RAW_POST "%sContent-Length: 16\r\n\r\n" RAW_WIDGET, many))
                      .status == 201;
    }
    ck_assert_int_gt(placed, 0);
    ck_assert_int_eq(raw_available(instance), 1000 - placed);
}
END_TEST

/* The instance is frozen meanwhile, so that it finds exactly this many ready. */
START_TEST(exactly_128_ready_sockets_do_not_stall_it)
{
    int sockets[256];
    for (int i = 0; i < 256; i++) {
        sockets[i] = raw_start(instance, RAW_HEALTH);
        ck_assert_int_eq(raw_read(sockets[i]).status, 200);
    }
    const int counts[] = {127, 128, 129, 255, 256};
    for (size_t round = 0; round < sizeof counts / sizeof *counts; round++) {
        rig_freeze(instance->process);
        for (int i = 0; i < counts[round]; i++)
            raw_send(sockets[i], RAW_HEALTH);
        rig_thaw(instance->process);
        for (int i = 0; i < counts[round]; i++)
            ck_assert_int_eq(raw_read(sockets[i]).status, 200);
    }
}
END_TEST

/* '~' stands for the NUL. Newer versions of libmicrohttpd refuse each of these themselves. */
START_TEST(a_nul_cuts_no_path_or_header_short)
{
    const char *const requests[] = {
        "PUT /stock/widget~2 HTTP/1.1\r\nHost: localhost\r\nContent-Length: 14\r\n\r\n"
        "{\"quantity\":1}",
        "POST~x /orders HTTP/1.1\r\nHost: localhost\r\nContent-Length: 16\r\n\r\n" RAW_WIDGET,
        RAW_POST "Idempotency-Key: a~b\r\nContent-Length: 16\r\n\r\n" RAW_WIDGET,
        RAW_POST "Content-Length: 16\r\nIdempotency-Key: a~b\r\n\r\n" RAW_WIDGET,
        RAW_POST "Content-Length: 16\r\n~Idempotency-Key: a\r\n" RAW_WIDGET,
    };
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        char *bytes = rig_format(r, "%s", requests[i]);
        *strchr(bytes, '~') = '\0';
        int socket = raw_connect(instance);
        send(socket, bytes, strlen(requests[i]), MSG_NOSIGNAL);
        ck_assert_msg(raw_read(socket).status == 400, "not refused: %s", requests[i]);
    }
    ck_assert_int_eq(raw_available(instance), 100);
}
END_TEST

START_TEST(a_head_typed_by_hand_is_served)
{
    const char *const requests[] = {
        "GET /stock/w%69dget HTTP/1.1\nHost:localhost\nX-Empty:\nX-Blank: \t \n\n",
        "\r\nGET /stock?limit=1&after=%61 HTTP/1.1\r\nHost: \t localhost \r\nCookie: a=b; "
        "c\r\n\r\n",
        "GET /healthz HTTP/1.0\n\n",
    };
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        ck_assert_msg(raw_call(instance, requests[i]).status == 200, "refused: %s", requests[i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http protocol");
    TCase *all = test_case(suite, "protocol");
    tcase_add_checked_fixture(all, open_shop, close_shop);
    tcase_add_test(all, ambiguous_framing_is_refused_and_ends_the_connection);
    tcase_add_test(all, a_folded_key_does_not_vanish);
    tcase_add_test(all, one_connection_carries_every_kind_of_request);
    tcase_add_test(all, a_client_that_has_closed_its_sending_side_is_answered);
    tcase_add_test(all, a_large_body_gets_413);
    tcase_add_test(all, headers_fit_up_to_their_limit);
    tcase_add_test(all, no_order_is_placed_without_room_for_its_reply);
    tcase_add_test(all, exactly_128_ready_sockets_do_not_stall_it);
    tcase_add_test(all, a_nul_cuts_no_path_or_header_short);
    tcase_add_test(all, a_head_typed_by_hand_is_served);
    return suite;
}
