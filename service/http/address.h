/* The value of --listen. */
#ifndef SERVICE_HTTP_ADDRESS_H
#define SERVICE_HTTP_ADDRESS_H

#include <netdb.h>
#include <netinet/in.h>
#include <stdbool.h>

#include "common/cause.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } socket;
    socklen_t size;
    char host[256]; /* as given */
} listen_address;

enum {
    LISTEN_URL_SIZE = 96
};

/* Takes HOST:PORT, [IPv6]:PORT, :PORT (every IPv4 address) or PORT (loopback). May wait for DNS. */
bool listen_address_resolve(const char *text, listen_address *out, cause *why);

bool listen_address_is_loopback(const listen_address *self);

/* "http://127.0.0.1:8080" */
void listen_address_format(const listen_address *self, char url[LISTEN_URL_SIZE]);

#endif
