#include "service/orders/statistics.h"

#include "common/clock.h"

const int64_t duration_bounds[HISTOGRAM_BOUNDS] = {
    250 * NS_PER_US, NS_PER_MS,       2500 * NS_PER_US, 5 * NS_PER_MS, 10 * NS_PER_MS,
    25 * NS_PER_MS,  100 * NS_PER_MS, 250 * NS_PER_MS,  NS_PER_S,      5 * NS_PER_S};

const int64_t batch_size_bounds[HISTOGRAM_BOUNDS] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 1024};

void histogram_add(histogram *self, const int64_t bounds[HISTOGRAM_BOUNDS], int64_t value)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && value > bounds[bucket])
        bucket++;
    self->counts[bucket]++;
    self->sum += value;
}
