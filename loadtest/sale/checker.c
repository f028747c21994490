#include "loadtest/sale/checker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* What the history says of one stored order. */
typedef struct {
    size_t purchase; /* the number of the purchase that was told its id; 0 if none was */
    bool cancel_may_apply, torn;
    int64_t cancel_confirmed_at; /* 0 if never */
} order_facts;

/* A purchase that may have placed an order without learning its id, or an order nobody named. */
typedef struct {
    uint32_t item;
    int64_t quantity, sent_at;
} loose_end;

/* In the order that makes a refusal look best when instants are equal. */
typedef enum {
    MAY_TAKE,
    REFUSAL_ASKED,
    REFUSAL_GIVEN,
    HAS_RETURNED
} moment_kind;

typedef struct {
    int64_t at, units;
    size_t entry;
    uint32_t item;
    moment_kind kind;
} moment;

typedef struct {
    int64_t stored_sold, named_sold; /* units that stand: of all orders, and of those we can name */
    int64_t least_added, most_added; /* by adjustments, the unknown ones either way */
    int64_t taken, returned;         /* so far, while the moments are replayed */
} item_sums;

typedef struct {
    const history *told;
    const shop_books *books;
    order_facts *facts; /* beside books->orders */
    item_sums *sums;    /* beside books->items */
    loose_end *doubts;
    size_t doubt_count;
    moment *moments;
    size_t moment_count;
    findings result;
} inquiry;

static void *allocate(size_t count, size_t size)
{
    return rig_need(calloc(count + 1, size));
}

static void note_moment(inquiry *self, moment_kind kind, uint32_t item, int64_t at, int64_t units)
{
    self->moments[self->moment_count++] =
        (moment){.at = at, .units = units, .item = item, .kind = kind};
}

static int by_id(const void *a, const void *b)
{
    const stored_order *left = a, *right = b;
    int order = memcmp(left->id, right->id, sizeof left->id);
    return order != 0 ? order : COMPARE(left->item, right->item);
}

/* The place in the books of an order's line for `item`, or -1. */
static ptrdiff_t find_line(const inquiry *self, const history_entry *entry, uint32_t item)
{
    if (self->books->order_count == 0)
        return -1;
    stored_order wanted = {.item = item};
    memcpy(wanted.id, entry->id, sizeof wanted.id);
    const stored_order *found =
        bsearch(&wanted, self->books->orders, self->books->order_count, sizeof wanted, by_id);
    return found != NULL ? found - self->books->orders : -1;
}

static ptrdiff_t find_stored(const inquiry *self, const history_entry *entry)
{
    return find_line(self, entry, entry->item);
}

/* The only look at whole carts; from here on each line is an order of its own. */
static void judge_carts(inquiry *self, const history *whole)
{
    for (const history_entry *cart = whole->entries; cart < whole->entries + whole->count; cart++) {
        if (cart->second_quantity == 0)
            continue;
        ptrdiff_t first = find_stored(self, cart),
                  second = find_line(self, cart, cart->second_item);
        if ((first < 0) == (second < 0))
            continue;
        order_facts *facts = &self->facts[first < 0 ? second : first];
        self->result.found[FINDING_TORN] += !facts->torn;
        facts->torn = true;
    }
}

/* A purchase is the attempts under one key, or a single attempt without one. It may place one
 * order at most. Refused attempts are left out. */
static void judge_purchase(inquiry *self, const history_entry *const *attempts, size_t count,
                           size_t number)
{
    const history_entry *first = attempts[0];
    int64_t orders = 0;
    bool confirmed = false, lost = false, in_doubt = false, only_replays = true;
    for (size_t i = 0; i < count; i++) {
        const history_entry *attempt = attempts[i];
        bool succeeded = history_outcome(attempt) == TOLD_SUCCEEDED;
        confirmed |= succeeded;
        only_replays &= attempt->replayed;
        in_doubt |= !succeeded && uuid_is_null(attempt->id);
        ptrdiff_t place = find_stored(self, attempt);
        lost |=
            succeeded && (place < 0 || self->books->orders[place].quantity != attempt->quantity);
        if (place < 0 || self->facts[place].purchase == number)
            continue;
        self->result.found[FINDING_DOUBLED] += self->facts[place].purchase != 0 || orders > 0;
        self->facts[place].purchase = number;
        orders++;
    }
    self->result.found[FINDING_LOST] += lost;
    /* Then the attempt that placed the order is among those that were refused. */
    self->result.found[FINDING_PHANTOM] += only_replays;
    self->result.unknown_placed += !confirmed && orders > 0;
    if (confirmed || orders > 0)
        note_moment(self, MAY_TAKE, first->item, first->sent_at,
                    first->quantity * (orders > 1 ? orders : 1));
    else if (in_doubt)
        self->doubts[self->doubt_count++] =
            (loose_end){first->item, first->quantity, first->sent_at};
}

static int by_key(const void *a, const void *b)
{
    const history_entry *left = *(const history_entry *const *)a;
    const history_entry *right = *(const history_entry *const *)b;
    if (left->key != right->key)
        return COMPARE(left->key, right->key);
    return left->item != right->item ? COMPARE(left->item, right->item)
                                     : COMPARE(left->sent_at, right->sent_at);
}

static bool same_purchase(const history_entry *a, const history_entry *b)
{
    return a->key != 0 && a->key == b->key && a->item == b->item;
}

static void judge_purchases(inquiry *self)
{
    const history_entry **attempts = allocate(self->told->count, sizeof *attempts);
    size_t count = 0;
    for (size_t i = 0; i < self->told->count; i++) {
        const history_entry *entry = &self->told->entries[i];
        if (entry->kind == ASK_ORDER && history_outcome(entry) != TOLD_REFUSED)
            attempts[count++] = entry;
    }
    qsort(attempts, count, sizeof *attempts, by_key);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && same_purchase(attempts[start], attempts[end]); end++) {
        }
        judge_purchase(self, attempts + start, end - start, start + 1);
    }
    free(attempts);
}

static int by_line(const loose_end *left, const loose_end *right)
{
    return left->item != right->item ? COMPARE(left->item, right->item)
                                     : COMPARE(left->quantity, right->quantity);
}

static int by_line_and_time(const void *a, const void *b)
{
    const loose_end *left = a, *right = b;
    int order = by_line(left, right);
    return order != 0 ? order : COMPARE(left->sent_at, right->sent_at);
}

/* Each order that nobody named needs a purchase in doubt, of its own, for the same line. */
static void judge_unnamed_orders(inquiry *self)
{
    const shop_books *books = self->books;
    loose_end *unnamed = allocate(books->order_count, sizeof *unnamed);
    size_t count = 0;
    for (size_t i = 0; i < books->order_count; i++) {
        const stored_order *order = &books->orders[i];
        if (self->facts[i].purchase == 0 && !books->items[order->item].shared)
            unnamed[count++] = (loose_end){order->item, order->quantity, INT64_MIN};
    }
    qsort(unnamed, count, sizeof *unnamed, by_line_and_time);
    qsort(self->doubts, self->doubt_count, sizeof *self->doubts, by_line_and_time);

    const loose_end *doubt = self->doubts, *no_more = self->doubts + self->doubt_count;
    for (const loose_end *order = unnamed; order < unnamed + count; order++) {
        while (doubt < no_more && by_line(doubt, order) < 0)
            doubt++;
        bool explained = doubt < no_more && by_line(doubt, order) == 0;
        self->result.unknown_placed += explained;
        self->result.found[FINDING_PHANTOM] += !explained;
        const loose_end *origin = explained ? doubt++ : order;
        note_moment(self, MAY_TAKE, order->item, origin->sent_at, order->quantity);
    }
    free(unnamed);
}

static void note_cancel(inquiry *self, const history_entry *entry, bool confirmed)
{
    ptrdiff_t place = find_stored(self, entry);
    if (place < 0)
        return; /* that order has been found lost, or was never placed */
    order_facts *facts = &self->facts[place];
    facts->cancel_may_apply = true;
    if (confirmed &&
        (facts->cancel_confirmed_at == 0 || entry->answered_at < facts->cancel_confirmed_at))
        facts->cancel_confirmed_at = entry->answered_at;
}

static void note_adjustment(inquiry *self, const history_entry *entry, bool confirmed)
{
    item_sums *sums = &self->sums[entry->item];
    int64_t delta = entry->quantity;
    sums->least_added += confirmed || delta < 0 ? delta : 0;
    sums->most_added += confirmed || delta > 0 ? delta : 0;
    if (delta < 0)
        note_moment(self, MAY_TAKE, entry->item, entry->sent_at, -delta);
    else if (confirmed)
        note_moment(self, HAS_RETURNED, entry->item, entry->answered_at, delta);
}

static void note_other_requests(inquiry *self)
{
    for (size_t i = 0; i < self->told->count; i++) {
        const history_entry *entry = &self->told->entries[i];
        told_outcome outcome = history_outcome(entry);
        if (entry->kind == ASK_CANCEL && outcome != TOLD_REFUSED) {
            note_cancel(self, entry, outcome == TOLD_SUCCEEDED);
        } else if (entry->kind == ASK_ADJUST && outcome != TOLD_REFUSED) {
            note_adjustment(self, entry, outcome == TOLD_SUCCEEDED);
        } else if (entry->kind == ASK_ORDER && entry->status == STATUS_OUT_OF_STOCK &&
                   !self->books->items[entry->item].shared) {
            moment refusal = {entry->sent_at, entry->quantity, i, entry->item, REFUSAL_ASKED};
            self->moments[self->moment_count++] = refusal;
            refusal.at = entry->answered_at;
            refusal.kind = REFUSAL_GIVEN;
            self->moments[self->moment_count++] = refusal;
        }
    }
}

static void judge_cancels(inquiry *self)
{
    for (size_t i = 0; i < self->books->order_count; i++) {
        const stored_order *order = &self->books->orders[i];
        const order_facts *facts = &self->facts[i];
        if (!order->cancelled) {
            self->sums[order->item].stored_sold += order->quantity;
            self->sums[order->item].named_sold += facts->purchase != 0 ? order->quantity : 0;
            self->result.found[FINDING_LOST_CANCEL] += facts->cancel_confirmed_at != 0;
        } else if (facts->cancel_confirmed_at != 0) {
            note_moment(self, HAS_RETURNED, order->item, facts->cancel_confirmed_at,
                        order->quantity);
        } else if (!facts->cancel_may_apply && !self->books->items[order->item].shared) {
            self->result.found[FINDING_PHANTOM_CANCEL]++;
        }
    }
}

static int by_instant(const void *a, const void *b)
{
    const moment *left = a, *right = b;
    return left->at != right->at ? COMPARE(left->at, right->at) : COMPARE(left->kind, right->kind);
}

/* The least that can have been in stock during a request is what there was at first, plus what had
 * certainly come back before it was sent, less all that may have gone by the time it was answered.
 */
static void judge_refusals(inquiry *self)
{
    int64_t *returned_when_asked = allocate(self->told->count, sizeof *returned_when_asked);
    qsort(self->moments, self->moment_count, sizeof *self->moments, by_instant);
    for (const moment *now = self->moments; now < self->moments + self->moment_count; now++) {
        item_sums *sums = &self->sums[now->item];
        if (now->kind == MAY_TAKE) {
            sums->taken += now->units;
        } else if (now->kind == HAS_RETURNED) {
            sums->returned += now->units;
        } else if (now->kind == REFUSAL_ASKED) {
            returned_when_asked[now->entry] = sums->returned;
        } else {
            int64_t least = self->books->items[now->item].opening.available +
                            returned_when_asked[now->entry] - sums->taken;
            self->result.found[FINDING_UNDERSOLD] += least >= now->units;
        }
    }
    free(returned_when_asked);
}

static int64_t positive_part(int64_t value)
{
    return value > 0 ? value : 0;
}

static int64_t drift(const item_audit *audit)
{
    return audit->available + audit->sold - audit->supplied;
}

/* What was wrong with an item before the run is not held against the run. */
static void judge_item(findings *result, const item_books *item, const item_sums *sums)
{
    const item_audit *opening = &item->opening, *closing = &item->closing;
    int64_t added = closing->supplied - opening->supplied;
    int64_t sold = closing->sold - opening->sold;
    result->stock += opening->available + added;
    result->sold += sold;
    result->left += closing->available;
    result->found[FINDING_OVERSOLD] +=
        positive_part(positive_part(closing->sold - closing->supplied) -
                      positive_part(opening->sold - opening->supplied));
    result->found[FINDING_UNBALANCED] += imaxabs(drift(closing) - drift(opening));
    if (item->shared)
        result->sold_to_others += sold - sums->named_sold;
    else
        result->found[FINDING_UNBALANCED] += imaxabs(sums->stored_sold - closing->sold) +
                                             positive_part(sums->least_added - added) +
                                             positive_part(added - sums->most_added);
}

/* An order stored twice under one id is doubled; from then on it is looked at once. */
static int64_t sort_and_drop_twins(shop_books *books)
{
    if (books->order_count == 0)
        return 0;
    qsort(books->orders, books->order_count, sizeof *books->orders, by_id);
    size_t kept = 1;
    for (size_t i = 1; i < books->order_count; i++)
        if (by_id(&books->orders[i], &books->orders[kept - 1]) != 0)
            books->orders[kept++] = books->orders[i];
    size_t twins = books->order_count - kept;
    books->order_count = kept;
    return (int64_t)twins;
}

findings checker_judge(const history *told, shop_books *books)
{
    history lines = {.skus = told->skus, .sku_count = told->sku_count};
    history_split_carts(told, &lines);
    inquiry self = {.told = &lines, .books = books};
    self.result.found[FINDING_DOUBLED] = sort_and_drop_twins(books);
    self.facts = allocate(books->order_count, sizeof *self.facts);
    self.sums = allocate(told->sku_count, sizeof *self.sums);
    self.doubts = allocate(lines.count, sizeof *self.doubts);
    self.moments = allocate(2 * (lines.count + books->order_count), sizeof *self.moments);

    judge_carts(&self, told);
    judge_purchases(&self);
    judge_unnamed_orders(&self);
    note_other_requests(&self);
    judge_cancels(&self);
    judge_refusals(&self);
    for (size_t i = 0; i < told->sku_count; i++)
        judge_item(&self.result, &books->items[i], &self.sums[i]);

    free(self.moments);
    free(self.doubts);
    free(self.sums);
    free(self.facts);
    history_free(&lines);
    return self.result;
}
