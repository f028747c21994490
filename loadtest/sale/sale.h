/* One sale of one item against running instances, from stocking it to the verdict. */
#ifndef LOADTEST_SALE_SALE_H
#define LOADTEST_SALE_SALE_H

#include "loadtest/sale/checker.h"

enum {
    SALE_KEEP_STOCK = -1
};

typedef struct {
    const char *sku;
    bool shared;   /* the item is not the sale's own */
    int64_t stock; /* set before the sale, unless it is SALE_KEEP_STOCK */
    int64_t orders, concurrency, quantity;
    int64_t seconds; /* the sale stops after this long, even with orders to go */
    bool keys;       /* each order has an idempotency key */
    bool progress;   /* draw a bar if standard error is a terminal */
} sale_plan;

/* The values are the exit codes. */
typedef enum {
    SALE_HELD = 0,
    SALE_BROKE = 1,
    SALE_UNCLEAR = EXIT_COULD_NOT_TELL
} sale_verdict;

/* Plain values; plan.sku is borrowed. */
typedef struct {
    sale_plan plan;
    char lock[16];     /* as the instances report it */
    const char *store; /* "SQLite" or "Redis" where the caller knows and says; else NULL */
    history_figures told;
    findings books;         /* stock, sold, left, found[FINDING_OVERSOLD]... */
    double orders_per_hold; /* this and the next are -1 if the mode has none or none is known */
    int64_t fence_refusals;
    int instances;
    sale_verdict verdict;
    bool audited;       /* if not, `books` is zeroes */
    char sentence[768]; /* the verdict in plain words */
} sale_result;

/* Trouble with the shop, before the sale or after it, gives SALE_UNCLEAR and says why. */
sale_result sale_run(rig_instance *const *instances, int count, const sale_plan *plan);

/* The result of a sale that `why` kept from starting. */
sale_result sale_not_begun(int count, const sale_plan *plan, const cause *why);

#endif
