/* Crowds of buyers for the tests of a whole shop, and the check of its books afterwards. */
#ifndef TESTS_SHOP_BUYERS_H
#define TESTS_SHOP_BUYERS_H

#include <stdatomic.h>

#include "loadtest/rig/shop.h"
#include "tests/support/suite.h"

#define ONE_WIDGET "{\"sku\":\"widget\"}"
#define WIDGET_KEY "lockcore:stocklock:default:widget"

/* Runs a test once on SQLite (_i is 0) and once on the Redis store. */
#define ADD_FOR_BOTH_STORES(tests, test) tcase_add_loop_test(tests, test, 0, 2)

enum {
    CROWD_SIZE = 20,
    PLENTY = 1000000
};

rig_shop *open_widget_shop(rig *r, rig_shop_options options, int64_t widgets);

/* CROWD_SIZE threads send `requests` POSTs in all, to the instances in turn. */
typedef struct {
    rig_shop *shop;
    int requests;
    const char *path;          /* "/orders" */
    const char *const *bodies; /* taken in turn; one widget by default */
    const char *const *headers;

    atomic_int by_status[600];
    atomic_int replays;
    atomic_int other_ids; /* successes whose id differs from the first one's */
    atomic_int sent;
    atomic_bool stop;
    _Atomic(const rig_reply *) first;
    pthread_t threads[CROWD_SIZE];
} crowd;

void crowd_start(crowd *buyers);
void crowd_finish(crowd *buyers); /* set `stop` first to end it early */
void crowd_run(crowd *buyers);

/* Fails unless the item's row and its audit both show these, and the books balance. */
void assert_books(rig_shop *shop, const char *sku, int64_t sold, int64_t available);

#endif
