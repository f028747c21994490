/* Redis URLs, whose forms redis.h lists. No I/O; any thread may call. */
#ifndef LOCKCORE_REDIS_URL_H
#define LOCKCORE_REDIS_URL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/cause.h"

enum {
    REDIS_HOST_SIZE = 256,
    REDIS_ENDPOINT_TEXT_SIZE = REDIS_HOST_SIZE + 8,
    REDIS_MAX_SENTINELS = 16
};

typedef struct {
    char host[REDIS_HOST_SIZE]; /* a name, an address without brackets, or a socket's path */
    uint16_t port;              /* 0 for a Unix socket */
} redis_endpoint;

typedef struct {
    char user[256];
    char password[4096]; /* some clouds use a signed token */
} redis_login;

typedef struct {
    bool tls;
    redis_endpoint endpoints[REDIS_MAX_SENTINELS]; /* the sentinels, or else the one server */
    size_t endpoint_count;
    char master[256]; /* empty unless the URL names sentinels */
    int db;
    redis_login login, sentinel_login;
} redis_url;

/* A message never quotes the URL: in a malformed one, any part may belong to the password. */
bool redis_url_parse(const char *text, redis_url *url, cause *why);

/* The URL without credentials, cut to fit. */
void redis_url_describe(const redis_url *url, char *text, size_t size);

/* Writes "host:port", "[address]:port" or the path into `text`, and returns it. */
const char *redis_endpoint_text(const redis_endpoint *endpoint,
                                char text[REDIS_ENDPOINT_TEXT_SIZE]);

bool redis_endpoint_equal(const redis_endpoint *a, const redis_endpoint *b);

/* Reads exactly `size` decimal digits, worth `max` at most. */
bool redis_parse_number(const char *digits, size_t size, int max, int *number);

#endif
