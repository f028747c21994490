/* What clients asked of a shop and what they were told. Plain values; one thread at a time. */
#ifndef LOADTEST_SALE_HISTORY_H
#define LOADTEST_SALE_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <uuid/uuid.h>

typedef enum {
    ASK_ORDER,
    ASK_CANCEL,
    ASK_ADJUST
} ask_kind;

typedef enum {
    TOLD_SUCCEEDED,
    TOLD_REFUSED, /* nothing was or will be written */
    TOLD_UNKNOWN
} told_outcome;

/* Where there is no HTTP status. */
enum {
    STATUS_NO_ANSWER = 0, /* sent, and then the connection broke or timed out */
    STATUS_NOT_SENT = 1,  /* no connection could be made */
    STATUS_OUT_OF_STOCK = 409
};

/* One request. A retry is another entry with the same key. */
typedef struct {
    ask_kind kind;
    uint32_t item;    /* an index into the history's SKUs */
    int64_t quantity; /* of an order; the delta of an adjustment */
    uint64_t key;     /* an order's idempotency key; 0 for none */
    uuid_t id;        /* the order to cancel, or the one that a 201 or 504 named; else zeroes */
    int64_t sent_at, answered_at;
    uint16_t instance;
    uint16_t status;
    /* A cart's other line, if `second_quantity` is not 0. A cart's cancel repeats both lines. */
    uint32_t second_item;
    int64_t second_quantity;
    bool second_was_short; /* a 409 named the second item, not the first */
    bool replayed;         /* a 201 said that an earlier request had placed the order */
} history_entry;

/* Start from {.skus, .sku_count}. The SKUs are borrowed. */
typedef struct {
    const char *const *skus;
    size_t sku_count;
    history_entry *entries; /* in the order of their answers */
    size_t count, room;
} history;

void history_add(history *self, const history_entry *entry);
void history_free(history *self);

told_outcome history_outcome(const history_entry *entry);

/* Adds to `lines` each request of `self`, once for each of its lines and with no second line. Of a
 * cart that was out of stock, only the line that was short is added. */
void history_split_carts(const history *self, history *lines);

/* One JSON object a line. False if it could not all be written. */
bool history_write(const history *self, FILE *out);

/* The orders of a history in figures. */
typedef struct {
    int64_t sent, accepted, refused, unknown;
    int64_t out_of_stock; /* of the refused; the others were turned away undecided */
    int first_odd_status; /* of the first order with neither 201 nor 409; -1 if there is none */
    double seconds;
    double orders_per_second, p50_ms, p99_ms; /* over the orders that got 201 or 409 */
} history_figures;

history_figures history_summarize(const history *self);

#endif
