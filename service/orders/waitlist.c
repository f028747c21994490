#include "service/orders/waitlist.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/clock.h"

#define FIRST_PATIENCE (50 * NS_PER_MS)

waiting_item *waitlist_find(const waitlist *self, const char *sku)
{
    waiting_item *item;
    HASH_FIND(hh, self->items, sku, strlen(sku), item);
    return item;
}

bool waitlist_awaits_all(const waitlist *self, const operation *op)
{
    for (size_t i = 0; i < operation_item_count(op); i++) {
        const waiting_item *item = waitlist_find(self, operation_sku(op, i));
        if (item == NULL || item->state == ITEM_UNASKED || item->state == ITEM_HELD)
            return false;
    }
    return true;
}

static waiting_item *find_or_add(waitlist *self, const char *sku)
{
    waiting_item *item = waitlist_find(self, sku);
    size_t length = strlen(sku);
    if (item == NULL && (item = calloc(1, sizeof *item + length + 1)) != NULL) {
        item->hold.sku = memcpy(item->sku, sku, length);
        HASH_ADD_KEYPTR(hh, self->items, item->sku, length, item);
    }
    return item;
}

static int compare_items(const void *left, const void *right)
{
    return strcmp((*(waiting_item *const *)left)->sku, (*(waiting_item *const *)right)->sku);
}

bool waitlist_add(waitlist *self, operation *op)
{
    size_t count = operation_item_count(op);
    waiter *added = malloc(sizeof *added + count * sizeof *added->items);
    if (added == NULL)
        return false;
    *added = (waiter){.op = op, .patience = FIRST_PATIENCE};
    DL_APPEND(self->waiters, added);
    for (size_t i = 0; i < count; i++) {
        waiting_item *item = find_or_add(self, operation_sku(op, i));
        if (item == NULL) {
            waitlist_remove(self, added);
            return false;
        }
        item->users++;
        added->items[added->item_count++] = item;
    }
    qsort(added->items, count, sizeof *added->items, compare_items);
    return true;
}

void waitlist_remove(waitlist *self, waiter *leaving)
{
    for (size_t i = 0; i < leaving->item_count; i++)
        leaving->items[i]->users--;
    DL_DELETE(self->waiters, leaving);
    free(leaving);
}

void waitlist_report(waiting_item *item, item_state state, int64_t now)
{
    if (state == ITEM_HELD && item->state != ITEM_HELD) {
        item->held_since = now;
        item->served = 0;
    }
    item->state = state;
}

static bool usable(const waitlist *self, const waiting_item *item)
{
    return item->state == ITEM_HELD && item->served + item->promised < self->batch_limit;
}

/* Whether getting it depends on more than one answer from the lock server. */
static bool blocks(const waitlist *self, const waiting_item *item)
{
    return item->state == ITEM_BLOCKED || (item->state == ITEM_HELD && !usable(self, item));
}

static waiting_item *first_missing(const waitlist *self, const waiter *each)
{
    for (size_t i = 0; i < each->item_count; i++)
        if (!usable(self, each->items[i]))
            return each->items[i];
    return NULL;
}

static void join_batch(waitlist *self, waiter *each)
{
    each->plan = WAITER_IN_BATCH;
    self->batch_size++;
    for (size_t i = 0; i < each->item_count; i++) {
        each->items[i]->in_batch = true;
        each->items[i]->served++;
    }
}

/* It has all its items, and only the batch is full. */
static void await_next_batch(waiter *each)
{
    for (size_t i = 0; i < each->item_count; i++) {
        each->items[i]->wanted = true;
        each->items[i]->keep |= !each->items[i]->in_batch;
    }
}

/* Returns when its patience ends. */
static int64_t await_items(const waitlist *self, waiter *each, waiting_item *missing, int64_t now)
{
    size_t reach = 0;
    int64_t patient_until = CLOCK_NEVER;
    while (reach < each->item_count) {
        waiting_item *item = each->items[reach++];
        if (blocks(self, item)) {
            missing = item;
            break;
        }
        if (item->state == ITEM_HELD)
            patient_until = clock_earlier(patient_until, item->held_since + each->patience);
    }

    if (now >= patient_until) {
        /* More patience each time, so that a cart of slow items gets through in the end. */
        each->patience *= 2;
        each->blocker = missing;
        missing->wanted = true;
        return CLOCK_NEVER;
    }
    for (size_t i = 0; i < reach; i++) {
        waiting_item *item = each->items[i];
        item->wanted = true;
        if (usable(self, item)) {
            item->keep = true;
            item->promised++;
        }
    }
    return patient_until;
}

/* Returns when this waiter's plan would change by itself. */
static int64_t plan_waiter(waitlist *self, waiter *each, int64_t now)
{
    waiting_item *missing = first_missing(self, each);
    bool abandoned = atomic_load_explicit(&each->op->abandoned, memory_order_relaxed);
    if (!abandoned && missing == NULL && self->batch_size < self->batch_limit) {
        join_batch(self, each);
        return CLOCK_NEVER;
    }
    if (abandoned || now >= each->op->deadline) {
        each->plan = WAITER_GAVE_UP;
        return CLOCK_NEVER;
    }

    each->plan = WAITER_WAITS;
    if (each->blocker != NULL && each->blocker->state != ITEM_HELD) {
        each->blocker->wanted = true;
        return each->op->deadline;
    }
    each->blocker = NULL;
    if (missing != NULL)
        return clock_earlier(each->op->deadline, await_items(self, each, missing, now));
    await_next_batch(each);
    return each->op->deadline;
}

int64_t waitlist_plan(waitlist *self, int64_t now)
{
    for (waiting_item *item = self->items; item != NULL; item = item->hh.next) {
        item->wanted = item->in_batch = item->keep = false;
        item->promised = 0;
    }
    self->batch_size = 0;
    int64_t plan_again_at = CLOCK_NEVER;
    for (waiter *each = self->waiters; each != NULL; each = each->next)
        plan_again_at = clock_earlier(plan_again_at, plan_waiter(self, each, now));
    return plan_again_at;
}

void waitlist_tidy(waitlist *self)
{
    waiting_item *item, *next;
    HASH_ITER (hh, self->items, item, next) {
        if (item->users == 0 && item->state == ITEM_UNASKED) {
            HASH_DEL(self->items, item); /* NOLINT(clang-analyzer-unix.Malloc): uthash's macros */
            free(item);
        }
    }
}
