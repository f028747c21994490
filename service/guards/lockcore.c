/* v5, v6 and on: lockcore.
 * v5 leaves the watchdog unused, so work that outlasts the lease is unguarded (scenario: slow).
 * v6 renews, but nothing renews for a frozen process or a Redis that forgot (pause, amnesia).
 * `on` is the same guard as v6; what it adds is the store's fence. */
#include "service/guards/kind.h"

#include <inttypes.h>
#include <stdlib.h>

#include "service/log.h"
#include "service/stage.h"

enum {
    RELEASES_A_WRITE = 256
};

static void note_loss(void *context, const char *name, uint64_t token)
{
    (void)context;
    log_warning("lost the lock %s, token %" PRIu64, name, token);
    stage_note("lost", (int64_t)token);
}

static void note_renewal(void *context, const char *name, uint64_t token)
{
    (void)context, (void)name;
    stage_note("renewed", (int64_t)token);
}

static bool succeeded(lockcore_status status, cause *why)
{
    if (status != LOCKCORE_OK)
        cause_set(why, "%s", lockcore_last_error());
    return status == LOCKCORE_OK;
}

static bool connect_client(guard *self, cause *why)
{
    lockcore_options options = {
        .lease_ms = self->settings->lease_ms,
        .no_renewal = self->kind == &guard_lockcore_unrenewed,
        .ca_file = self->settings->ca_file,
        .on_loss = note_loss,
        .on_renewal = note_renewal,
    };
    return succeeded(lockcore_open(self->settings->redis, &options, &self->lockcore), why);
}

static bool ping(guard *self, int64_t deadline, cause *why)
{
    (void)deadline;
    lockcore_info ignored;
    return succeeded(lockcore_inspect(self->lockcore, self->prefix, &ignored), why);
}

static void disconnect_client(guard *self)
{
    lockcore_close(self->lockcore);
}

static try_result try_acquire(guard *self, guard_hold *hold, int64_t deadline, cause *why)
{
    (void)deadline;
    lock_name name;
    lockcore_status status =
        lockcore_acquire(self->lockcore, guard_lock_name(self, hold->sku, &name), 0, &hold->lock);
    if (status == LOCKCORE_BUSY)
        return TRY_BUSY;
    return succeeded(status, why) ? TRY_GRANTED : TRY_FAILED;
}

static void release_all(guard_hold *const *holds, size_t count)
{
    lockcore_lock *locks[RELEASES_A_WRITE];
    size_t gathered = 0;
    for (size_t i = 0; i < count; i++) {
        locks[gathered++] = holds[i]->lock;
        holds[i]->lock = NULL;
        if (gathered == RELEASES_A_WRITE || i + 1 == count) {
            lockcore_release_all(locks, gathered); /* note_loss() has reported any loss */
            gathered = 0;
        }
    }
}

static const guard_server server = {connect_client, ping, disconnect_client};
const guard_kind guard_lockcore_unrenewed = {try_acquire, .release_all = release_all,
                                             .reentrant = true, .server = &server};
const guard_kind guard_lockcore = {try_acquire, .release_all = release_all, .reentrant = true,
                                   .server = &server};

bool guard_can_request(const guard *self)
{
    return self->lockcore != NULL;
}

bool guard_request(guard *self, guard_hold *const *holds, size_t count,
                   void (*on_change)(void *context), void *context, cause *why)
{
    lock_name *names = malloc(count * sizeof *names);
    const char **texts = calloc(count, sizeof *texts);
    lockcore_lock **locks = malloc(count * sizeof *locks);
    bool requested = names != NULL && texts != NULL && locks != NULL;
    if (requested) {
        for (size_t i = 0; i < count; i++)
            texts[i] = guard_lock_name(self, holds[i]->sku, &names[i]);
        requested = succeeded(
            lockcore_request(self->lockcore, texts, count, on_change, context, locks), why);
    } else {
        cause_set(why, "out of memory");
    }
    for (size_t i = 0; requested && i < count; i++)
        holds[i]->lock = locks[i];
    free(locks);
    free(texts);
    free(names);
    return requested;
}

lockcore_status guard_poll(const guard_hold *hold)
{
    return lockcore_poll(hold->lock);
}

bool guard_still_waits(const guard_hold *hold, cause *why)
{
    lockcore_status status = lockcore_poll(hold->lock);
    if (status == LOCKCORE_UNREACHABLE || status == LOCKCORE_DENIED)
        status = lockcore_check(hold->lock);
    if (status == LOCKCORE_BUSY)
        cause_set(why, "the item stayed locked for longer than --wait-ms");
    else if (status == LOCKCORE_UNREACHABLE || status == LOCKCORE_DENIED)
        cause_set(why, "the lock server granted nothing within --wait-ms: %s",
                  lockcore_last_error());
    else if (status != LOCKCORE_OK)
        cause_set(why, "the lock server granted nothing within --wait-ms");
    return status != LOCKCORE_OK;
}

uint64_t guard_token(const guard_hold *hold)
{
    return hold->lock != NULL ? lockcore_token(hold->lock) : 0;
}

lockcore_stats guard_statistics(guard *self)
{
    return self->lockcore != NULL ? lockcore_statistics(self->lockcore) : (lockcore_stats){0};
}
