/* The flags that several commands share. Bad values exit through flags_refuse(). */
#ifndef LOADTEST_OPTIONS_H
#define LOADTEST_OPTIONS_H

#include "common/flags.h"
#include "loadtest/matrix/modes.h"
#include "loadtest/sale/sale.h"

#define MOST_UNITS INT64_C(1000000000000)
#define SALE_DEFAULTS                                                                              \
    .orders = 2000, .concurrency = 48, .quantity = 1, .seconds = 300, .progress = true

enum {
    DEFAULT_STOCK = 100
};

/* A private shop. Numbers of -1 leave stocklockd's defaults. */
typedef struct {
    const char *store;
    int64_t instances, batch, lease_ms, work_ms;
} shop_choice;

#define SHOP_DEFAULTS                                                                              \
    {                                                                                              \
        .store = "sqlite", .instances = 3, .batch = -1, .lease_ms = -1, .work_ms = -1              \
    }

/* Rows for a table of flags. */
/* clang-format off */
#define SALE_FLAGS(plan)                                                                           \
    {"orders", "N", "orders to send", .number = &(plan).orders, .min = 1, .max = 10000000},        \
    {"concurrency", "N", "buyers, each with one order under way", .number = &(plan).concurrency,   \
     .min = 1, .max = 10000},                                                                      \
    {"quantity", "N", "units in each order", .number = &(plan).quantity, .min = 1,                 \
     .max = 1000000000},                                                                           \
    {"keys", NULL, "give each order an Idempotency-Key", .on = &(plan).keys},                      \
    {"seconds", "N", "stop ordering after this long", .number = &(plan).seconds, .min = 1,         \
     .max = 86400}

#define SHOP_FLAGS(choice)                                                                         \
    {"instances", "N", "stocklockd processes", .number = &(choice).instances, .min = 1,            \
     .max = RIG_MOST_INSTANCES},                                                                   \
    {"store", "KIND", "sqlite or redis", .text = &(choice).store},                                 \
    {"batch", "N", "passed on: most orders served in one hold", .number = &(choice).batch,         \
     .min = 1, .max = 65536},                                                                      \
    {"lease-ms", "N", "passed on: the lock's lease", .number = &(choice).lease_ms, .min = 100,     \
     .max = 3600000},                                                                              \
    {"work-ms", "N", "passed on: a delay between the check and the write",                         \
     .number = &(choice).work_ms, .min = 0, .max = 10000}
/* clang-format on */

/* The names that a flag can take. */
typedef struct {
    const char *flag;
    size_t count;
    const char *(*name)(size_t index);
} option_menu;

extern const option_menu lock_menu; /* indexes into matrix_modes */

/* Reads a list such as "off, on" or "all" into `chosen`, which has room for the whole menu: each
 * entry once, in the list's order. Returns how many, one at least. */
size_t options_choose(const flag_set *set, const option_menu *menu, const char *list,
                      size_t *chosen);

/* For a command that runs under a single --lock. */
const matrix_mode *options_one_mode(const flag_set *set, const char *lock);

/* --sku as the shop spells it (NFC), which is how the checker must look for it in the orders.
 * Refuses one that no shop would take. Valid until the next call. */
const char *options_sku(const flag_set *set, const char *typed);

/* Refuses a file that cannot be written now, rather than after the run. What it holds is kept.
 * A NULL path passes. */
void options_check_writable(const flag_set *set, const char *name, const char *path);

/* Whether --store names Redis rather than SQLite. */
bool options_store_is_redis(const flag_set *set, const char *store);

/* What rig_shop_start() needs for this choice, with a new store in the rig's folder. */
rig_shop_options options_for_shop(rig *r, const shop_choice *choice, bool redis_store,
                                  const char *lock);

#endif
