#include "loadtest/matrix/probe.h"

#include <inttypes.h>
#include <lockcore.h>
#include <stdio.h>

#include "common/clock.h"

extern const char embedded_loadtest_matrix_probe_lua[];

struct lock_probe {
    rig_redis *redis;
    lock_keeping kept;
    const char *name;
    lockcore_client *client;
};

static void close_client(void *client)
{
    lockcore_close(client);
}

lock_probe *probe_open(rig_shop *shop, lock_keeping kept, const char *name)
{
    lock_probe *self = rig_allocate(shop->rig, sizeof *self);
    *self = (lock_probe){.redis = shop->redis, .kept = kept, .name = name};
    if (kept == KEPT_BY_LOCKCORE) {
        lockcore_options options = {.timeout_ms = RIG_PATIENCE_MS};
        if (lockcore_open(shop->redis_url, &options, &self->client) != LOCKCORE_OK)
            rig_fail("cannot reach the lock server: %s", lockcore_last_error());
        rig_defer(shop->rig, close_client, self->client);
    }
    return self;
}

/* These two return the lease that is left in milliseconds, or -1 if there is no end to it. */

static int64_t look_at_plain_key(lock_probe *self, sighting *out)
{
    redisReply *reply = rig_redis_command(self->redis, "EVAL %s 1 %s",
                                          embedded_loadtest_matrix_probe_lua, self->name);
    if (reply == NULL || reply->type != REDIS_REPLY_ARRAY || reply->elements != 2)
        rig_fail("the lock server would not show %s", self->name);
    int64_t left_ms = reply->element[0]->integer;
    out->held = reply->element[1]->type == REDIS_REPLY_STRING;
    if (out->held)
        snprintf(out->holder, sizeof out->holder, "%s", reply->element[1]->str);
    freeReplyObject(reply);
    return left_ms;
}

static int64_t look_through_lockcore(lock_probe *self, sighting *out)
{
    lockcore_info info;
    int64_t give_up_at = clock_after_ms(RIG_PATIENCE_MS);
    /* The first look after a restart may still go down the old connection. */
    while (lockcore_inspect(self->client, self->name, &info) != LOCKCORE_OK) {
        if (clock_now() > give_up_at)
            rig_fail("the lock server would not show %s: %s", self->name, lockcore_last_error());
        clock_sleep_ms(5);
    }
    out->held = info.held;
    snprintf(out->holder, sizeof out->holder, "%s %" PRIu64, info.holder, info.token);
    return info.lease_left_ms;
}

sighting probe_look(lock_probe *self)
{
    sighting seen = {0};
    int64_t asked_at = clock_now();
    int64_t left_ms = 0;
    if (self->kept == KEPT_IN_PLAIN_KEY)
        left_ms = look_at_plain_key(self, &seen);
    else if (self->kept == KEPT_BY_LOCKCORE)
        left_ms = look_through_lockcore(self, &seen);
    seen.seen_at = clock_now();
    /* Redis counts in whole milliseconds, so its figure can be up to one too high. */
    seen.expires_at = left_ms < 0 ? CLOCK_NEVER : asked_at + (left_ms - 1) * NS_PER_MS;
    return seen;
}
