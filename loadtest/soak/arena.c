/* Builds the arena. Its faults are in strike.c. */
#include "loadtest/soak/arena.h"

enum {
    /* Short, so that faults really end in 503 and 504. */
    WAIT_MS = 2 * SOAK_LEASE_MS,
    /* Widens the gap between a read and its write, where a fault tells a fence from none. */
    WORK_MS = 2
};

static void start_lock_server(arena *self)
{
    /* The log is never synced, but it outlives a killed process: a restart is not a wipe. */
    const rig_redis_options node = {.arguments =
                                        RIG_LIST("--appendonly", "yes", "--appendfsync", "no",
                                                 "--auto-aof-rewrite-min-size", "4mb")};
    self->lock_group = rig_sentinel_start(self->rig, 1, &node);
    self->lock_primary = self->lock_group->nodes[0];
    /* A slow restart must not start a failover that the schedule does not know of. */
    for (int i = 0; i < RIG_SENTINELS; i++)
        rig_redis_do(self->lock_group->sentinels[i],
                     "SENTINEL SET " RIG_SENTINEL_MASTER " down-after-milliseconds 60000");
}

/* Frequent rewrites of its log keep a restart short when the store has grown. */
static rig_redis *start_store(rig *r)
{
    return rig_redis_start(
        r, &(rig_redis_options){.durable = true,
                                .arguments = RIG_LIST("--auto-aof-rewrite-min-size", "8mb",
                                                      "--auto-aof-rewrite-percentage", "30")});
}

static void seat_instance(arena *self, int number)
{
    arena_seat *seat = &self->seats[number];
    const char *lock_url = self->lock_group->url, *store = self->shop->store;
    if (has_lock_proxy(number)) {
        seat->lock_link = rig_proxy_start(self->rig, rig_redis_port(self->lock_primary));
        lock_url = rig_proxy_url(seat->lock_link);
    }
    if (self->store != NULL) {
        seat->store_link = rig_proxy_start(self->rig, rig_redis_port(self->store));
        store = rig_proxy_url(seat->store_link);
    }
    rig_shop_add(self->shop, RIG_LIST("--redis", lock_url, "--store", store));
}

arena *arena_start(rig *r, const char *lock, bool redis_store)
{
    arena *self = rig_allocate(r, sizeof *self);
    self->rig = r;
    start_lock_server(self);
    self->store = redis_store ? start_store(r) : NULL;
    const rig_shop_options options = {
        .instances = -1,
        .lock = lock,
        .redis_url = self->lock_group->url,
        .store = redis_store ? rig_redis_url(self->store) : NULL,
        .flags = RIG_LIST("--lease-ms", rig_format(r, "%d", SOAK_LEASE_MS), "--wait-ms",
                          rig_format(r, "%d", WAIT_MS), "--work-ms", rig_format(r, "%d", WORK_MS))};
    self->shop = rig_shop_start(r, &options);
    for (int i = 0; i < SOAK_INSTANCES; i++)
        seat_instance(self, i);
    return self;
}
