/* The workload of a flash sale: each buyer orders the one item, again as soon as it is answered,
 * and never retries. No I/O. */
#ifndef LOADTEST_SALE_RUSH_H
#define LOADTEST_SALE_RUSH_H

#include "loadtest/sale/driver.h"

typedef struct {
    int64_t orders, quantity;
    int instances;
    bool keys;
    int64_t begun;
} rush;

/* A driver_workload whose context is a rush. */
bool rush_next(void *context, int buyer, const history_entry *last, driver_step *step);

#endif
