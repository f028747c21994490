/* A host name look-up that never blocks. getaddrinfo has no deadline, so a name (but not an
 * address) is resolved by a short-lived thread, which may outlive its look-up. */
#ifndef LOCKCORE_REDIS_LOOKUP_H
#define LOCKCORE_REDIS_LOOKUP_H

#include <netdb.h>

#include "lockcore/redis/url.h"

typedef struct redis_lookup redis_lookup;

/* NULL, with errno set, if memory, descriptors or threads ran out. */
redis_lookup *redis_lookup_start(const redis_endpoint *endpoint);

/* -1 once the answer is there; until then, a descriptor that turns readable with it. */
int redis_lookup_pending(const redis_lookup *lookup);

/* The addresses, which the look-up owns; or NULL, with a static text in *error. */
const struct addrinfo *redis_lookup_answer(const redis_lookup *lookup, const char **error);

/* At any time. NULL is ignored. */
void redis_lookup_free(redis_lookup *lookup);

#endif
