#include "service/guards/kind.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/random.h"
#include "service/stage.h"

guard *guard_open(const guard_mode *mode, const config *settings, cause *why)
{
    guard *self = calloc(1, sizeof *self);
    if (self == NULL) {
        cause_set(why, "--lock: out of memory");
        return NULL;
    }
    self->kind = mode->kind;
    self->settings = settings;
    snprintf(self->prefix, sizeof self->prefix, "stocklock:%s:", settings->shop);
    self->prefix_length = strlen(self->prefix);
    if (self->kind->server != NULL && !self->kind->server->connect(self, why)) {
        cause_set(why, "--redis: %s", why->text);
        free(self);
        return NULL;
    }
    return self;
}

void guard_close(guard *self)
{
    if (self != NULL && self->kind->server != NULL)
        self->kind->server->disconnect(self);
    free(self);
}

const char *guard_lock_name(const guard *self, const char *sku, lock_name *name)
{
    memcpy(name->text, self->prefix, self->prefix_length);
    memcpy(name->text + self->prefix_length, sku, strlen(sku) + 1);
    return name->text;
}

/* The textbook way to wait: ask again after a short random pause. */
static bool acquire_one(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    try_result result = self->kind->try_acquire(self, hold, deadline, why);
    if (result == TRY_BUSY)
        stage_note("waiting", STAGE_NO_DETAIL);
    while (result == TRY_BUSY) {
        uint64_t seed = (uint64_t)clock_now();
        int64_t next_try = clock_after_ms(random_between(&seed, 1, 10));
        if (next_try >= deadline) {
            cause_set(why, "the item stayed locked for longer than --wait-ms");
            break;
        }
        clock_sleep_until(next_try);
        result = self->kind->try_acquire(self, hold, deadline, why);
    }
    return result == TRY_GRANTED;
}

bool guard_acquire(guard *self, guard_hold *const *holds, size_t count, int64_t deadline,
                   cause *why)
{
    for (size_t taken = 0; taken < count; taken++) {
        if (!acquire_one(self, holds[taken], deadline, why)) {
            guard_release(self, holds, taken);
            return false;
        }
    }
    return true;
}

void guard_release(guard *self, guard_hold *const *holds, size_t count)
{
    if (self->kind->release_all != NULL)
        self->kind->release_all(holds, count);
    else
        for (size_t i = 0; i < count; i++)
            self->kind->release(self, holds[i]);
}

bool guard_may_reenter(const guard *self)
{
    return self->kind->reentrant || (self->settings->stage && self->settings->stage_nested);
}

bool guard_ping(guard *self, int64_t deadline, cause *why)
{
    return self->kind->server == NULL || self->kind->server->ping(self, deadline, why);
}
