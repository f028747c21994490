/* What the HTTP tests share: a client that sends exactly the bytes it is given, and a shop. */
#ifndef TESTS_HTTP_RAW_H
#define TESTS_HTTP_RAW_H

#include <lockcore.h>

#include "loadtest/rig/shop.h"
#include "tests/support/suite.h"

#define RAW_HEALTH "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define RAW_POST "POST /orders HTTP/1.1\r\nHost: localhost\r\n"
#define RAW_WIDGET "{\"sku\":\"widget\"}"
#define RAW_ORDER RAW_POST "Content-Length: 16\r\n\r\n" RAW_WIDGET

/* Sanitizers multiply a process's memory, so bounds on it hold in the plain build only. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define ASSERT_MEMORY_BELOW(bytes, megabytes) ck_assert_int_gt(bytes, 0)
#else
#define ASSERT_MEMORY_BELOW(bytes, megabytes) ck_assert_int_lt(bytes, (megabytes)*1024 * 1024)
#endif

#define ASSERT_HOLDS(text, part)                                                                   \
    do {                                                                                           \
        const char *whole = (text);                                                                \
        ck_assert_msg(strstr(whole, part) != NULL, "no '%s' in: %.1000s", part, whole);            \
    } while (0)

typedef struct {
    int status; /* 0 if the connection ended first */
    char text[4096];
} raw_reply;

/* One instance with 100 of "widget". */
rig_shop *raw_shop(const char *const *flags, const char *const *environment);

int64_t raw_available(rig_instance *instance);
rig_usage raw_usage(rig_instance *instance);

/* Takes the widget's lock, so that orders wait until lockcore_close() of the result. */
lockcore_client *raw_hold_widget(rig_shop *shop);

int raw_connect(const rig_instance *instance);

/* False if the other side has closed. */
bool raw_send(int socket, const char *text);

/* raw_connect(), then raw_send(). */
int raw_start(const rig_instance *instance, const char *text);

/* One reply, and not a byte more. */
raw_reply raw_read(int socket);

/* A request on a connection of its own. */
raw_reply raw_call(const rig_instance *instance, const char *text);

/* Waits for the next byte; true if the connection ends instead. */
bool raw_ends(int socket);

/* `count` copies of `text`. */
const char *raw_repeat(rig *r, const char *text, size_t count);

#endif
