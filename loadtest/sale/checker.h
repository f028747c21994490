/* Holds what clients were told against what the store holds. No I/O; any thread may call. It takes
 * n log n time, and reports only what no order of events could explain. Where it counts orders, a
 * cart counts once for each line. */
#ifndef LOADTEST_SALE_CHECKER_H
#define LOADTEST_SALE_CHECKER_H

#include "loadtest/sale/books.h"

typedef enum {
    FINDING_OVERSOLD,       /* units sold beyond the supply */
    FINDING_UNDERSOLD,      /* orders told "out of stock" while enough was certainly left */
    FINDING_LOST,           /* confirmed orders that are missing, or stored with other lines */
    FINDING_DOUBLED,        /* a second order for one key, or one order given to two buyers */
    FINDING_PHANTOM,        /* stored orders that no confirmed or unknown request explains */
    FINDING_TORN,           /* carts of which only a part is stored */
    FINDING_LOST_CANCEL,    /* confirmed cancels of orders that still stand */
    FINDING_PHANTOM_CANCEL, /* cancelled orders that nobody cancelled */
    FINDING_UNBALANCED,     /* units by which the stock, the supply and the orders disagree */
    FINDING_KINDS
} finding_kind;

typedef struct {
    int64_t found[FINDING_KINDS];
    /* Units, summed over the items. `stock` is what the run had to sell, restocks included. */
    int64_t stock, sold, left;
    int64_t unknown_placed; /* orders never confirmed that turned out to be stored */
    int64_t sold_to_others; /* units of shared items that no confirmed request explains */
} findings;

/* Sorts books->orders, and drops those that are there twice. */
findings checker_judge(const history *told, shop_books *books);

bool findings_are_clean(const findings *result);

/* For JSON: "oversold", "lost_cancels". */
const char *finding_name(finding_kind kind);

/* Lists what was found, such as "412 units oversold, 1 confirmed order lost"; "" if nothing was. */
void findings_describe(const findings *result, char *text, size_t size);

#endif
