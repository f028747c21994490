/* What the order path has done since the start. Plain values; the holder guards them. */
#ifndef SERVICE_ORDERS_STATISTICS_H
#define SERVICE_ORDERS_STATISTICS_H

#include "service/orders/operation.h"

#define HISTOGRAM_BOUNDS 10

/* counts[i] is the values above bound i - 1, up to bound i; the last is those above all bounds. */
typedef struct {
    uint64_t counts[HISTOGRAM_BOUNDS + 1];
    int64_t sum;
} histogram;

extern const int64_t duration_bounds[HISTOGRAM_BOUNDS]; /* nanoseconds */
extern const int64_t batch_size_bounds[HISTOGRAM_BOUNDS];

typedef struct {
    uint64_t orders[OUTCOME_COUNT]; /* OPERATION_ORDER only */
    histogram lock_wait;            /* one value an operation */
    histogram lock_hold;            /* one value a batch */
    histogram batch_size;
    uint64_t renewals;
    uint64_t losses;
    uint64_t reentries;
    uint64_t fence_refusals;
    uint64_t waiting; /* operations submitted and not done */
} statistics;

void histogram_add(histogram *self, const int64_t bounds[HISTOGRAM_BOUNDS], int64_t value);

#endif
