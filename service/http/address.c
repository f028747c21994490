#include "service/http/address.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && text[digits] == '\0' && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* Returns the port, or NULL if `text` has no such form. */
static const char *split(const char *text, char *host, size_t host_size)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon == NULL ? text : colon + 1;
    if (colon == NULL || colon == text) {
        snprintf(host, host_size, "%s", colon == NULL ? "127.0.0.1" : "0.0.0.0");
    } else if (*text == '[' && colon[-1] == ']') {
        snprintf(host, host_size, "%.*s", (int)(colon - text - 2), text + 1);
    } else if (colon == strchr(text, ':')) {
        snprintf(host, host_size, "%.*s", (int)(colon - text), text);
    } else {
        return NULL;
    }
    return is_port(port) ? port : NULL;
}

bool listen_address_resolve(const char *text, listen_address *out, cause *why)
{
    *out = (listen_address){0};
    const char *port = split(text, out->host, sizeof out->host);
    if (port == NULL) {
        cause_set(why, "--listen takes HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080");
        return false;
    }
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *answers;
    /* localhost is loopback (RFC 6761), also where no hosts file says so. NULL asks for that. */
    int error = getaddrinfo(strcasecmp(out->host, "localhost") == 0 ? NULL : out->host, port,
                            &hints, &answers);
    if (error != 0) {
        cause_set(why, "--listen %s: %s", text, gai_strerror(error));
        return false;
    }
    /* For a name with both kinds of address, IPv4 is the one that every client tries. */
    const struct addrinfo *chosen = answers;
    while (chosen->ai_family != AF_INET && chosen->ai_next != NULL)
        chosen = chosen->ai_next;
    out->size = chosen->ai_addrlen;
    memcpy(&out->socket, chosen->ai_addr, out->size);
    freeaddrinfo(answers);
    return true;
}

bool listen_address_is_loopback(const listen_address *self)
{
    if (self->socket.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&self->socket.v6.sin6_addr);
    return ntohl(self->socket.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

void listen_address_format(const listen_address *self, char url[LISTEN_URL_SIZE])
{
    char host[64] = "", port[8] = "";
    getnameinfo(&self->socket.any, self->size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_v6 = self->socket.any.sa_family == AF_INET6;
    snprintf(url, LISTEN_URL_SIZE, "http://%s%s%s:%s", is_v6 ? "[" : "", host, is_v6 ? "]" : "",
             port);
}
