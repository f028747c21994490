/* The workload of a soak: buyers who order, retry, cancel and restock. No I/O and no clock.
 * Threads: the driver's thread calls shoppers_next(); any other may use the atomic fields. */
#ifndef LOADTEST_SOAK_SHOPPERS_H
#define LOADTEST_SOAK_SHOPPERS_H

#include <stdatomic.h>

#include "loadtest/sale/driver.h"
#include "loadtest/soak/schedule.h"

enum {
    HOT_ITEMS = 2, /* the first items; they sell out again and again */
    /* The only item that is ordered without a key. An order of unknown outcome that cannot be
     * retried would explain away a doubled one, so it is kept from the other items. */
    KEYLESS_ITEM = 5,
    SOAK_ITEMS = 6,
    RECENT_ORDERS = 64
};

extern const char *const soak_skus[SOAK_ITEMS];
int64_t soak_opening_stock(uint32_t item);

typedef enum {
    SHOPPING,
    /* Buyers settle what is in doubt, buy the hot items down to nothing, and leave. Units that a
     * lost update made up are then sold, and show as overselling. */
    SELLING_OUT,
    LEAVING
} shopping_phase;

typedef struct {
    history_entry purchase; /* the order or cancel that is under way, if `open` */
    bool open, in_doubt;
    uint32_t hot_items_gone;
} shopper;

typedef struct {
    _Atomic shopping_phase phase;
    _Atomic int64_t orders; /* confirmed, each counted once */
    /* When the latest request was sent that placed a new order for this item at this instance. */
    _Atomic int64_t last_sale[SOAK_INSTANCES][SOAK_ITEMS];

    uint64_t random, last_key;
    history_entry recent[RECENT_ORDERS]; /* confirmed orders, to cancel */
    bool *key_confirmed;                 /* by key */
    size_t key_room;
    int count;
    shopper each[];
} shoppers;

shoppers *shoppers_new(uint64_t seed, int count);
void shoppers_free(shoppers *self);

/* A driver_workload whose context is the shoppers. */
bool shoppers_next(void *context, int buyer, const history_entry *last, driver_step *step);

/* Whether each instance has sold each item to a request sent after `instant`. If not, `instance`
 * and `item` name one that has not. */
bool shoppers_all_sold_since(const shoppers *self, int64_t instant, int *instance, int *item);

#endif
