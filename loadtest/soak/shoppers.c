#include "loadtest/soak/shoppers.h"

#include <stdlib.h>
#include <string.h>

#include "common/random.h"

enum {
    /* In percent. */
    CANCELS = 4,
    DOUBLE_CLICKS = 2,
    WRITE_OFFS = 1,
    HOT_ORDERS = 40,
    CARTS = 15,
    RESTOCKS_WHEN_SOLD_OUT = 10,
    GIVE_UPS_AFTER_A_REFUSAL = 30,

    MOST_UNITS_A_LINE = 3,
    MOST_UNITS_A_RESTOCK = 400,
    PAUSE_AFTER_TROUBLE_MS = 20
};

const char *const soak_skus[SOAK_ITEMS] = {"hot-1",    "hot-2",    "plenty-1",
                                           "plenty-2", "plenty-3", "keyless"};

int64_t soak_opening_stock(uint32_t item)
{
    return item < HOT_ITEMS ? 100 : INT64_C(100000000000);
}

shoppers *shoppers_new(uint64_t seed, int count)
{
    shoppers *self = rig_need(calloc(1, sizeof *self + (size_t)count * sizeof *self->each));
    self->random = ~seed; /* apart from the schedule's sequence */
    self->count = count;
    return self;
}

void shoppers_free(shoppers *self)
{
    free(self->key_confirmed);
    free(self);
}

static int64_t between(shoppers *self, int64_t low, int64_t high)
{
    return random_between(&self->random, low, high);
}

static bool chance(shoppers *self, int percent)
{
    return between(self, 0, 99) < percent;
}

static uint64_t new_key(shoppers *self)
{
    if (++self->last_key >= self->key_room) {
        size_t room = 2 * self->last_key;
        self->key_confirmed = rig_need(reallocarray(self->key_confirmed, room, sizeof(bool)));
        memset(self->key_confirmed + self->key_room, 0, (room - self->key_room) * sizeof(bool));
        self->key_room = room;
    }
    return self->last_key;
}

static void note_sale(shoppers *self, const history_entry *order)
{
    _Atomic int64_t *last_sale = &self->last_sale[order->instance][order->item];
    if (!order->replayed && order->sent_at > *last_sale)
        *last_sale = order->sent_at;
    if (order->key != 0 && self->key_confirmed[order->key])
        return;
    if (order->key != 0)
        self->key_confirmed[order->key] = true;
    self->recent[self->orders++ % RECENT_ORDERS] = *order;
}

/* A purchase in doubt is repeated until it succeeds, even past a 409, since the first attempt may
 * still land. That leaves the checker no excuse for an order that nobody was told of. */
static void take_answer(shoppers *self, shopper *buyer, const history_entry *last)
{
    told_outcome outcome = history_outcome(last);
    bool sold_out = last->status == STATUS_OUT_OF_STOCK;
    if (last->kind == ASK_ORDER && outcome == TOLD_SUCCEEDED)
        note_sale(self, last);
    if (self->phase == SELLING_OUT && last->kind == ASK_ORDER && sold_out && last->quantity == 1 &&
        last->second_quantity == 0 && last->item == buyer->hot_items_gone)
        buyer->hot_items_gone++;

    buyer->in_doubt |= outcome == TOLD_UNKNOWN;
    bool repeatable = last->kind == ASK_CANCEL || last->key != 0;
    if (outcome == TOLD_SUCCEEDED || !repeatable || (sold_out && self->phase != SHOPPING))
        buyer->open = false;
    else if (!buyer->in_doubt)
        buyer->open = !sold_out && !chance(self, GIVE_UPS_AFTER_A_REFUSAL);
}

static uint32_t any_hot_item(shoppers *self)
{
    return (uint32_t)between(self, 0, HOT_ITEMS - 1);
}

static history_entry new_order(shoppers *self)
{
    history_entry order = {.kind = ASK_ORDER};
    order.item = chance(self, HOT_ORDERS) ? any_hot_item(self)
                                          : (uint32_t)between(self, HOT_ITEMS, SOAK_ITEMS - 1);
    order.quantity = between(self, 1, MOST_UNITS_A_LINE);
    if (order.item == KEYLESS_ITEM)
        return order;
    order.key = new_key(self);
    if (chance(self, CARTS)) {
        /* Any other item, so that carts name the same two in both sequences. */
        order.second_item =
            (order.item + (uint32_t)between(self, 1, KEYLESS_ITEM - 1)) % KEYLESS_ITEM;
        order.second_quantity = between(self, 1, MOST_UNITS_A_LINE);
    }
    return order;
}

/* An order stays among the recent ones, so some are cancelled twice at once. */
static history_entry new_cancel(shoppers *self)
{
    history_entry cancel = self->recent[between(self, 0, RECENT_ORDERS - 1)];
    cancel.kind = ASK_CANCEL;
    cancel.key = 0;
    cancel.replayed = false;
    return cancel;
}

static history_entry new_purchase(shoppers *self)
{
    if (self->orders >= RECENT_ORDERS && chance(self, CANCELS))
        return new_cancel(self);
    /* The same key at two instances at once. */
    const shopper *other = &self->each[between(self, 0, self->count - 1)];
    if (other->open && other->purchase.key != 0 && chance(self, DOUBLE_CLICKS))
        return other->purchase;
    return new_order(self);
}

/* False if there is nothing to adjust just now. */
static bool adjust_stock(shoppers *self, const history_entry *last, history_entry *ask)
{
    if (last->kind == ASK_ADJUST || self->phase != SHOPPING)
        return false;
    if (last->status == STATUS_OUT_OF_STOCK && chance(self, RESTOCKS_WHEN_SOLD_OUT)) {
        ask->item = last->second_was_short ? last->second_item : last->item;
        ask->quantity = between(self, 1, MOST_UNITS_A_RESTOCK);
    } else if (chance(self, WRITE_OFFS)) {
        ask->item = any_hot_item(self);
        ask->quantity = -between(self, 1, MOST_UNITS_A_LINE);
    } else {
        return false;
    }
    ask->kind = ASK_ADJUST;
    ask->instance = last->instance;
    return true;
}

/* A buyer keeps to one instance but for retries, so that a frozen one does not draw in everyone. */
static bool begin_purchase(shoppers *self, int number)
{
    shopper *buyer = &self->each[number];
    if (self->phase == SHOPPING)
        buyer->purchase = new_purchase(self);
    else if (buyer->hot_items_gone < HOT_ITEMS)
        buyer->purchase = (history_entry){
            .kind = ASK_ORDER, .item = buyer->hot_items_gone, .quantity = 1, .key = new_key(self)};
    else
        return false;
    buyer->purchase.instance = (uint16_t)(number % SOAK_INSTANCES);
    buyer->open = true;
    buyer->in_doubt = false;
    return true;
}

bool shoppers_next(void *context, int buyer, const history_entry *last, driver_step *step)
{
    shoppers *self = context;
    shopper *own = &self->each[buyer];
    if (last != NULL && last->kind != ASK_ADJUST)
        take_answer(self, own, last);
    if (self->phase == LEAVING)
        return false;
    if (last != NULL && (last->status < 200 || last->status >= 500))
        step->delay_ms = PAUSE_AFTER_TROUBLE_MS;
    if (last != NULL && adjust_stock(self, last, &step->ask))
        return true;
    if (own->open)
        own->purchase.instance = (uint16_t)between(self, 0, SOAK_INSTANCES - 1);
    else if (!begin_purchase(self, buyer))
        return false;
    step->ask = own->purchase;
    return true;
}

bool shoppers_all_sold_since(const shoppers *self, int64_t instant, int *instance, int *item)
{
    for (*instance = 0; *instance < SOAK_INSTANCES; ++*instance)
        for (*item = 0; *item < SOAK_ITEMS; ++*item)
            if (self->last_sale[*instance][*item] <= instant)
                return false;
    return true;
}
