/* What stands around an order: the one thing in which the modes differ.
 *
 * Threads: any thread may call; a hold is released by the thread that took it.
 * Errors:  a call that returns false has taken nothing, and `why` has the cause. */
#ifndef SERVICE_GUARDS_GUARD_H
#define SERVICE_GUARDS_GUARD_H

#include <lockcore.h>

#include "service/config.h"
#include "service/guards/mode.h"

typedef struct guard guard;

/* One acquisition of one item. The caller zeroes it and sets `sku`, which must outlive it. */
typedef struct {
    const char *sku;
    lockcore_lock *lock;            /* v5, v6 and on */
    char owner[ORDER_ID_TEXT_SIZE]; /* v3 and v4 */
} guard_hold;

/* `settings` must outlive the guard. NULL on failure, and `why` starts with the flag at fault. */
guard *guard_open(const guard_mode *mode, const config *settings, cause *why);
void guard_close(guard *self);

/* Takes all or none, in the order given, and waits until `deadline` at most. */
bool guard_acquire(guard *self, guard_hold *const *holds, size_t count, int64_t deadline,
                   cause *why);
void guard_release(guard *self, guard_hold *const *holds, size_t count);

/* False for v1 to v4, whose holder would wait for itself; --stage-nested lets it. */
bool guard_may_reenter(const guard *self);

/* 0 if the mode has no tokens. */
uint64_t guard_token(const guard_hold *hold);

/* Whether the lock server, if the mode has one, answers. */
bool guard_ping(guard *self, int64_t deadline, cause *why);

lockcore_stats guard_statistics(guard *self);

/* v5, v6 and on can also stand in line for many items without blocking, as lockcore_request()
 * does. A requested hold is ended by guard_release(), granted or not. */
bool guard_can_request(const guard *self);
bool guard_request(guard *self, guard_hold *const *holds, size_t count,
                   void (*on_change)(void *context), void *context, cause *why);
lockcore_status guard_poll(const guard_hold *hold);

/* True, with the cause, if a requested hold is not granted yet. */
bool guard_still_waits(const guard_hold *hold, cause *why);

#endif
