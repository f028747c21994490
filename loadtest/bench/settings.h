/* How `stocklock bench` was asked to measure. Read-only once parsed. */
#ifndef LOADTEST_BENCH_SETTINGS_H
#define LOADTEST_BENCH_SETTINGS_H

#include <stdint.h>

typedef struct {
    int64_t seconds, rounds;
    int64_t items, orders; /* in a full store */
    const char *peer;      /* the folder with the redis-semaphore driver; NULL for the default */
} bench_settings;

#endif
