#include "tests/http/raw.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

rig_shop *raw_shop(const char *const *flags, const char *const *environment)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    rig_shop *shop =
        rig_shop_start(rig_open(), &(rig_shop_options){.flags = flags, .environment = environment});
    rig_put_stock(shop->instances[0], "widget", 100);
    return shop;
}

int64_t raw_available(rig_instance *instance)
{
    return rig_reply_number(rig_call(instance, "GET", "/stock/widget", NULL), "available");
}

rig_usage raw_usage(rig_instance *instance)
{
    return rig_usage_of(rig_pid(instance->process));
}

lockcore_client *raw_hold_widget(rig_shop *shop)
{
    lockcore_client *client;
    lockcore_lock *lock;
    ck_assert_int_eq(lockcore_open(shop->redis_url, NULL, &client), LOCKCORE_OK);
    ck_assert_int_eq(lockcore_acquire(client, "stocklock:default:widget", RIG_PATIENCE_MS, &lock),
                     LOCKCORE_OK);
    return client;
}

int raw_connect(const rig_instance *instance)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(instance->port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const struct timeval patience = {.tv_sec = RIG_PATIENCE_MS / 1000};
    int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(made, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ck_assert_msg(connect(made, (const struct sockaddr *)&address, sizeof address) == 0,
                  "cannot connect: %s", strerror(errno));
    return made;
}

bool raw_send(int socket, const char *text)
{
    return send(socket, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

int raw_start(const rig_instance *instance, const char *text)
{
    int socket = raw_connect(instance);
    raw_send(socket, text);
    return socket;
}

static bool receive(int socket, char *into, size_t count, int flags)
{
    ssize_t got = recv(socket, into, count, flags);
    ck_assert_msg(got >= 0 || errno != EAGAIN, "the server neither answered nor closed");
    return got > 0;
}

raw_reply raw_read(int socket)
{
    raw_reply reply = {0};
    if (!receive(socket, reply.text, sizeof reply.text - 1, MSG_PEEK))
        return reply;
    const char *blank_line = strstr(reply.text, "\r\n\r\n");
    ck_assert_msg(blank_line != NULL, "half a head: %s", reply.text);
    size_t size = blank_line + strlen("\r\n\r\n") - reply.text;
    const char *length = strstr(reply.text, "Content-Length:");
    if (length != NULL && length < blank_line)
        size += strtoul(strchr(length, ':') + 1, NULL, 10);
    ck_assert_uint_lt(size, sizeof reply.text);

    memset(reply.text, 0, sizeof reply.text);
    receive(socket, reply.text, size, MSG_WAITALL);
    reply.status = (int)strtol(reply.text + strlen("HTTP/1.1 "), NULL, 10);
    return reply;
}

raw_reply raw_call(const rig_instance *instance, const char *text)
{
    int socket = raw_start(instance, text);
    raw_reply reply = raw_read(socket);
    close(socket);
    return reply;
}

bool raw_ends(int socket)
{
    char byte;
    return !receive(socket, &byte, 1, 0);
}

const char *raw_repeat(rig *r, const char *text, size_t count)
{
    char *repeated = rig_allocate(r, strlen(text) * count + 1);
    for (char *end = repeated; count > 0; count--)
        end = stpcpy(end, text);
    return repeated;
}
