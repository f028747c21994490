/* The values of --lock. Static data; any thread may read. */
#ifndef SERVICE_GUARDS_MODE_H
#define SERVICE_GUARDS_MODE_H

#include "service/store/store.h"

#define GUARD_MODE_NAMES "off, local, v1, v2, v3, v4, v5, v6, on, atomic"

typedef struct {
    const char *name;
    const struct guard_kind *kind;
    store_rule rule;
} guard_mode;

/* NULL if there is no such mode. */
const guard_mode *guard_mode_find(const char *name);

/* A mode is safe when the store itself refuses a write that would oversell. */
static inline bool guard_mode_is_safe(const guard_mode *mode)
{
    return mode->rule != STORE_BLIND;
}

#endif
