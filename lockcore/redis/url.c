#include "lockcore/redis/url.h"

#include <limits.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/un.h>

#include "lockcore/redis/redis.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct {
    const char *prefix;
    bool tls, sentinel;
    uint16_t default_port; /* 0 for a Unix socket */
} scheme;

static const scheme schemes[] = {
    {"redis://", false, false, 6379},
    {"rediss://", true, false, 6379},
    {"unix://", false, false, 0},
    {"redis+sentinel://", false, true, 26379},
    {"rediss+sentinel://", true, true, 26379},
};

/* Moves *text behind the scheme, if there is one. */
static const scheme *take_scheme(const char **text)
{
    const char *start = *text;
    if (strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        start += strlen(BYTE_ORDER_MARK);
    start += strspn(start, BLANKS);
    for (size_t i = 0; i < sizeof schemes / sizeof *schemes; i++) {
        size_t size = strlen(schemes[i].prefix);
        if (strncasecmp(start, schemes[i].prefix, size) == 0) {
            *text = start + size;
            return &schemes[i];
        }
    }
    return NULL;
}

bool redis_is_url(const char *text)
{
    return text != NULL && take_scheme(&text) != NULL;
}

static bool refuse(cause *why, const char *problem)
{
    cause_set(why, "bad Redis URL: %s", problem);
    return false;
}

static redis_arg after(redis_arg text, size_t count)
{
    return (redis_arg){text.data + count, text.size - count};
}

static bool contains(redis_arg text, char wanted)
{
    return memchr(text.data, wanted, text.size) != NULL;
}

static bool equals(redis_arg text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

/* Returns what precedes the first `separator` (or everything), and leaves what follows it. */
static redis_arg take_until(redis_arg *text, char separator)
{
    const char *found = memchr(text->data, separator, text->size);
    redis_arg taken = {text->data, found ? (size_t)(found - text->data) : text->size};
    *text = after(*text, taken.size + (found ? 1 : 0));
    return taken;
}

bool redis_parse_number(const char *digits, size_t size, int max, int *number)
{
    int64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value * 10 + (digits[i] - '0');
        if (digits[i] < '0' || digits[i] > '9' || value > max)
            return false;
    }
    *number = (int)value;
    return size > 0;
}

static int escaped_byte(redis_arg escape)
{
    int high = escape.size < 3 ? -1 : OPENSSL_hexchar2int((unsigned char)escape.data[1]);
    int low = high < 0 ? -1 : OPENSSL_hexchar2int((unsigned char)escape.data[2]);
    return low < 0 ? -1 : high * 16 + low;
}

static bool decode(redis_arg text, const char *part, char *out, size_t capacity, cause *why)
{
    size_t size = 0;
    while (text.size > 0) {
        bool escape = text.data[0] == '%';
        int byte = escape ? escaped_byte(text) : (unsigned char)text.data[0];
        if (byte <= 0) {
            cause_set(why, "bad Redis URL: the %s has a bad %% escape; write %% as %%25", part);
            return false;
        }
        if (size + 1 == capacity) {
            cause_set(why, "bad Redis URL: the %s is longer than %zu bytes", part, size);
            return false;
        }
        out[size++] = (char)byte;
        text = after(text, escape ? 3 : 1);
    }
    out[size] = '\0';
    return true;
}

static bool parse_login(redis_arg text, redis_login *login, cause *why)
{
    if (!contains(text, ':'))
        return refuse(why, "write the credentials as user:password@, or :password@ for no user");
    return decode(take_until(&text, ':'), "user", login->user, sizeof login->user, why) &&
           decode(text, "password", login->password, sizeof login->password, why);
}

static bool parse_db(redis_arg text, redis_url *url, cause *why)
{
    return redis_parse_number(text.data, text.size, INT_MAX, &url->db) ||
           refuse(why, "the database must be a number, such as 0");
}

static bool parse_endpoint(redis_arg text, int port, redis_endpoint *endpoint, cause *why)
{
    redis_arg host;
    bool has_port;
    if (text.size > 0 && text.data[0] == '[') {
        if (!contains(text, ']'))
            return refuse(why, "an IPv6 address lacks its closing ]");
        host = after(take_until(&text, ']'), 1);
        has_port = text.size > 0;
        if (take_until(&text, ':').size > 0)
            return refuse(why, "only :port may follow an IPv6 address");
    } else {
        has_port = contains(text, ':');
        host = take_until(&text, ':');
        if (contains(text, ':'))
            return refuse(why, "write an IPv6 address in brackets, such as [::1]:6379");
    }
    if (host.size == 0)
        return refuse(why, "the host is missing");
    if (has_port && (!redis_parse_number(text.data, text.size, UINT16_MAX, &port) || port == 0))
        return refuse(why, "the port must be a number from 1 to 65535");
    endpoint->port = (uint16_t)port;
    if (!decode(host, "host", endpoint->host, sizeof endpoint->host, why))
        return false;
    for (const char *at = endpoint->host; *at != '\0'; at++)
        if ((unsigned char)*at <= ' ' || strchr("/?#@[],=", *at) != NULL)
            return refuse(why, "the host has a space or a sign that no host name has");
    return true;
}

static redis_arg trim(redis_arg text)
{
    while (text.size > 0 && strchr(BLANKS, text.data[0]) != NULL)
        text = after(text, 1);
    while (text.size > 0 && strchr(BLANKS, text.data[text.size - 1]) != NULL)
        text.size--;
    return text;
}

static bool parse_endpoints(redis_arg text, const scheme *form, redis_url *url, cause *why)
{
    if (!form->sentinel && contains(text, ','))
        return refuse(why,
                      "only redis+sentinel:// takes several hosts; name one node of a Cluster");
    do {
        if (url->endpoint_count == REDIS_MAX_SENTINELS)
            return refuse(why, "it names more than 16 sentinels");
        if (!parse_endpoint(trim(take_until(&text, ',')), form->default_port,
                            &url->endpoints[url->endpoint_count++], why))
            return false;
    } while (text.size > 0);
    return true;
}

static bool parse_option(redis_arg value, const scheme *form, redis_url *url, cause *why)
{
    redis_arg name = take_until(&value, '=');
    redis_login *login = &url->sentinel_login;
    if (equals(name, "db"))
        return parse_db(value, url, why);
    if (form->sentinel && equals(name, "sentinel_user"))
        return decode(value, "sentinel user", login->user, sizeof login->user, why);
    if (form->sentinel && equals(name, "sentinel_password"))
        return decode(value, "sentinel password", login->password, sizeof login->password, why);
    return refuse(why, form->sentinel ? "the only options are db, sentinel_user and "
                                        "sentinel_password"
                                      : "the only option is db; in a password, write ? as %3F");
}

static bool parse_unix(redis_arg text, redis_url *url, cause *why)
{
    if (text.size == 0 || text.data[0] != '/') {
        const char *at = memmem(text.data, text.size, "@/", 2);
        if (at == NULL)
            return refuse(why, "a socket's path must be absolute, as in unix:///run/redis.sock");
        redis_arg login = {text.data, (size_t)(at - text.data)};
        text = after(text, login.size + 1);
        if (memmem(text.data, text.size, "@/", 2) != NULL)
            return refuse(why, "write @ in a password as %40");
        if (!parse_login(login, &url->login, why))
            return false;
    }
    url->endpoint_count = 1;
    return decode(text, "socket's path", url->endpoints[0].host,
                  sizeof((struct sockaddr_un *)NULL)->sun_path, why);
}

static bool parse_network(redis_arg path, const scheme *form, redis_url *url, cause *why)
{
    redis_arg hosts = take_until(&path, '/');
    if (contains(path, '@'))
        return refuse(why, "write / in a password as %2F");
    const char *at = memrchr(hosts.data, '@', hosts.size);
    if (at != NULL) {
        redis_arg login = {hosts.data, (size_t)(at - hosts.data)};
        if (!parse_login(login, &url->login, why))
            return false;
        hosts = after(hosts, login.size + 1);
    }
    if (!parse_endpoints(hosts, form, url, why))
        return false;
    if (form->sentinel) {
        /* Messages quote the master's name, so a mistyped option must not pass for part of it. */
        if (contains(path, '='))
            return refuse(why, "options start with ?; in a master's name, write = as %3D");
        if (!decode(take_until(&path, '/'), "master's name", url->master, sizeof url->master, why))
            return false;
        if (url->master[0] == '\0')
            return refuse(why, "the master's name is missing, as in redis+sentinel://host/name");
    }
    return path.size == 0 || parse_db(path, url, why);
}

bool redis_url_parse(const char *text, redis_url *url, cause *why)
{
    memset(url, 0, sizeof *url);
    const scheme *form = text == NULL ? NULL : take_scheme(&text);
    if (form == NULL)
        return refuse(why, "it must start with redis://, rediss://, unix://, redis+sentinel:// or "
                           "rediss+sentinel://");
    url->tls = form->tls;
    redis_arg options = trim(redis_text(text));
    redis_arg rest = take_until(&options, '?');
    while (options.size > 0)
        if (!parse_option(take_until(&options, '&'), form, url, why))
            return false;
    return form->default_port == 0 ? parse_unix(rest, url, why)
                                   : parse_network(rest, form, url, why);
}

const char *redis_endpoint_text(const redis_endpoint *endpoint, char text[REDIS_ENDPOINT_TEXT_SIZE])
{
    if (endpoint->port == 0)
        snprintf(text, REDIS_ENDPOINT_TEXT_SIZE, "%s", endpoint->host);
    else
        snprintf(text, REDIS_ENDPOINT_TEXT_SIZE, strchr(endpoint->host, ':') ? "[%s]:%u" : "%s:%u",
                 endpoint->host, endpoint->port);
    return text;
}

bool redis_endpoint_equal(const redis_endpoint *a, const redis_endpoint *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

static void append(char *text, size_t size, const char *separator, const char *piece)
{
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", separator, piece);
}

void redis_url_describe(const redis_url *url, char *text, size_t size)
{
    bool local = url->endpoints[0].port == 0, sentinel = url->master[0] != '\0';
    char piece[REDIS_ENDPOINT_TEXT_SIZE];
    snprintf(text, size, "%s%s%s://", local ? "unix" : "redis", url->tls ? "s" : "",
             sentinel ? "+sentinel" : "");
    for (size_t i = 0; i < url->endpoint_count; i++)
        append(text, size, i > 0 ? "," : "", redis_endpoint_text(&url->endpoints[i], piece));
    if (sentinel)
        append(text, size, "/", url->master);
    if (url->db != 0) {
        snprintf(piece, sizeof piece, "%d", url->db);
        append(text, size, local ? "?db=" : "/", piece);
    }
}
