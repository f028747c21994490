#include "lockcore/redis/lookup.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lockcore/redis/thread.h"

struct redis_lookup {
    redis_endpoint endpoint;
    struct addrinfo *addresses;
    int error;
    int bell;
    atomic_bool answered;
    atomic_int owners;
};

static void destroy(redis_lookup *lookup)
{
    if (lookup->addresses != NULL)
        freeaddrinfo(lookup->addresses);
    if (lookup->bell >= 0)
        close(lookup->bell);
    free(lookup);
}

static void resolve(redis_lookup *lookup, int flags)
{
    char port[8];
    snprintf(port, sizeof port, "%u", lookup->endpoint.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    /* localhost is loopback (RFC 6761), also where no hosts file says so. NULL asks for that. */
    const char *host = lookup->endpoint.host;
    lookup->error = getaddrinfo(strcasecmp(host, "localhost") == 0 ? NULL : host, port, &hints,
                                &lookup->addresses);
}

static void *resolve_name(void *argument)
{
    redis_lookup *lookup = argument;
    resolve(lookup, 0);
    lookup->answered = true;
    eventfd_write(lookup->bell, 1);
    redis_lookup_free(lookup);
    return NULL;
}

redis_lookup *redis_lookup_start(const redis_endpoint *endpoint)
{
    redis_lookup *lookup = malloc(sizeof *lookup);
    if (lookup == NULL)
        return NULL;
    *lookup = (redis_lookup){.endpoint = *endpoint, .bell = -1, .owners = 1};
    resolve(lookup, AI_NUMERICHOST);
    if (lookup->error == 0) {
        lookup->answered = true;
        return lookup;
    }
    lookup->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    lookup->owners = 2;
    pthread_t thread;
    if (lookup->bell >= 0 && redis_thread_start(&thread, resolve_name, lookup) == 0) {
        pthread_detach(thread);
        return lookup;
    }
    int error = lookup->bell < 0 ? errno : EAGAIN;
    destroy(lookup);
    errno = error;
    return NULL;
}

int redis_lookup_pending(const redis_lookup *lookup)
{
    return lookup->answered ? -1 : lookup->bell;
}

const struct addrinfo *redis_lookup_answer(const redis_lookup *lookup, const char **error)
{
    *error = gai_strerror(lookup->error);
    return lookup->addresses;
}

void redis_lookup_free(redis_lookup *lookup)
{
    if (lookup != NULL && --lookup->owners == 0)
        destroy(lookup);
}
