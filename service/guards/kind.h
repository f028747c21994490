/* What a guard implements. Private to this folder. */
#ifndef SERVICE_GUARDS_KIND_H
#define SERVICE_GUARDS_KIND_H

#include "service/guards/guard.h"

typedef enum {
    TRY_GRANTED,
    TRY_BUSY,
    TRY_FAILED /* `why` has the cause */
} try_result;

typedef struct guard_kind {
    try_result (*try_acquire)(guard *self, guard_hold *hold, int64_t deadline, cause *why);
    void (*release)(guard *self, guard_hold *hold);
    bool reentrant;

    /* Instead of `release`, for a guard that can end many holds in one write. */
    void (*release_all)(guard_hold *const *holds, size_t count);

    /* NULL if the guard has no server. */
    const struct guard_server *server;
} guard_kind;

typedef struct guard_server {
    bool (*connect)(guard *self, cause *why);
    bool (*ping)(guard *self, int64_t deadline, cause *why);
    void (*disconnect)(guard *self);
} guard_server;

struct guard {
    const guard_kind *kind;
    const config *settings;
    struct redis_client *redis; /* v1 to v4 */
    lockcore_client *lockcore;  /* v5, v6 and on */
    char prefix[LOCKCORE_NAME_MAX - SKU_MAX + 1];
    size_t prefix_length;
};

typedef struct {
    char text[LOCKCORE_NAME_MAX + 1];
} lock_name;

/* Fills `name` with stocklock:SHOP:SKU, and returns its text. */
const char *guard_lock_name(const guard *self, const char *sku, lock_name *name);

extern const guard_kind guard_none, guard_local, guard_v1, guard_v2, guard_v3, guard_v4,
    guard_lockcore_unrenewed, guard_lockcore;

#endif
