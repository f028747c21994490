/* The changes that wait for their items' locks, and the choice of what to do next.
 * No I/O and no clock: the caller reports each lock's state and the time. One thread.
 *
 * Each item is asked for on its own, so a contended item holds up no other. A cart keeps a lock
 * while it waits for another only if that one sorts later, so carts cannot deadlock; and only for
 * a short while, so that what it keeps is not held up for long either. */
#ifndef SERVICE_ORDERS_WAITLIST_H
#define SERVICE_ORDERS_WAITLIST_H

#include <uthash.h>

#include "service/guards/guard.h"
#include "service/orders/operation.h"

typedef enum {
    ITEM_UNASKED,
    ITEM_ASKED,   /* no answer yet */
    ITEM_BLOCKED, /* in line behind another, or the lock server is in trouble */
    ITEM_HELD
} item_state;

typedef struct {
    guard_hold hold;
    item_state state; /* set through waitlist_report() */

    /* The plan for this round. */
    bool wanted;   /* ask for it, or stay in line */
    bool in_batch; /* the batch uses its hold */
    bool keep;     /* a hold without this ends in this round */

    size_t users;    /* waiters that name it */
    size_t served;   /* operations under this hold */
    size_t promised; /* carts that keep this hold, each for a turn of its own */
    int64_t held_since;
    UT_hash_handle hh;
    char sku[];
} waiting_item;

typedef enum {
    WAITER_WAITS,
    WAITER_IN_BATCH,
    WAITER_GAVE_UP /* its deadline passed, or its client hung up */
} waiter_plan;

typedef struct waiter {
    operation *op;
    waiter_plan plan;
    int64_t patience;      /* how old a hold may grow while this cart keeps it */
    waiting_item *blocker; /* after its patience ran out: the one item that it waits for */
    struct waiter *prev, *next;
    size_t item_count;
    waiting_item *items[]; /* in byte order */
} waiter;

/* Zero it and set `batch_limit`. */
typedef struct {
    size_t batch_limit;  /* the most operations in one batch, and under one hold */
    waiter *waiters;     /* oldest first; a utlist */
    waiting_item *items; /* a uthash table */
    size_t batch_size;   /* of the last plan */
} waitlist;

/* Borrows `op` until its waiter is removed. False if out of memory. */
bool waitlist_add(waitlist *self, operation *op);
void waitlist_remove(waitlist *self, waiter *leaving);

waiting_item *waitlist_find(const waitlist *self, const char *sku);

/* Whether every item of `op` has been asked for and is not held yet. */
bool waitlist_awaits_all(const waitlist *self, const operation *op);

void waitlist_report(waiting_item *item, item_state state, int64_t now);

/* Marks every waiter and item with its plan. Returns when to plan again if nothing changes. */
int64_t waitlist_plan(waitlist *self, int64_t now);

/* Frees the unasked items that no waiter names. */
void waitlist_tidy(waitlist *self);

#endif
