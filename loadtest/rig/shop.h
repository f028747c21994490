/* stocklockd instances, and a whole shop of them. See rig.h for the rules. */
#ifndef LOADTEST_RIG_SHOP_H
#define LOADTEST_RIG_SHOP_H

#include "common/cause.h"
#include "loadtest/rig/http.h"
#include "loadtest/rig/redis.h"

/* Read the fields; the rig writes them. */
typedef struct {
    rig *rig;
    const char *url;     /* http://127.0.0.1:PORT */
    const char *address; /* the IP address behind the URL */
    int port;
    const char *authorization; /* "Bearer TOKEN", or NULL */
    rig_process *process;      /* a new one after each restart; kill, freeze or terminate it */
    const char *const *arguments, *const *environment;
} rig_instance;

enum {
    RIG_MOST_INSTANCES = 64
};

typedef struct {
    int instances;            /* 1 */
    const char *lock;         /* "on" */
    const char *redis_url;    /* the lock server; by default the shop starts one */
    bool redis_store;         /* the store is a durable Redis of its own, not a new SQLite file */
    const char *store;        /* or this file or URL */
    const char *const *flags; /* RIG_LIST("--lease-ms", "300") */
    const char *const *environment;
    int first_port; /* ports to use where they are free, counting up; by default any */
} rig_shop_options;

typedef struct {
    rig *rig;
    rig_redis *redis, *store_redis; /* NULL unless the shop started them */
    const char *lock, *redis_url, *store;
    const char *const *flags, *const *environment;
    int count;
    rig_instance *instances[RIG_MOST_INSTANCES];
} rig_shop;

/* An instance that somebody else runs, so it has no process or port. `token` may be NULL. NULL if
 * nothing answers at `url`. */
rig_instance *rig_instance_attach(rig *r, const char *url, const char *token, cause *why);

/* Kills it if it runs, and starts it again on the same port. */
void rig_instance_restart(rig_instance *instance);

/* Returns once every instance serves. With `instances` at -1 it starts none, for rig_shop_add(). */
rig_shop *rig_shop_start(rig *r, const rig_shop_options *options);

/* One more instance. Its `flags` (or NULL) come last, so they override the shop's. */
rig_instance *rig_shop_add(rig_shop *shop, const char *const *flags);

/* rig_call(instance, "POST", "/orders", "{\"sku\":\"a\"}")->status. `body` may be NULL. It sends
 * the bearer token that the instance was started with, if any; rig_http() does not. */
const rig_reply *rig_call(rig_instance *instance, const char *method, const char *path,
                          const char *body);
rig_pending *rig_call_start(rig_instance *instance, const char *method, const char *path,
                            const char *body);

/* `text` percent-encoded, for a path or a query. */
const char *rig_escape(rig *r, const char *text);

/* Sets what is available of `sku`, and fails unless that worked. */
void rig_put_stock(rig_instance *instance, const char *sku, int64_t quantity);

/* The sum of the samples of a metric, named with its labels or without: "stocklock_orders_total",
 * "stocklock_orders_total{outcome=\"placed\"}". -1 if there is none or no answer. */
double rig_metric(rig_instance *instance, const char *name);
double rig_metric_in(const char *page, const char *name);

/* The sum over the instances that have the metric. */
double rig_shop_metric(rig_shop *shop, const char *name);

#endif
