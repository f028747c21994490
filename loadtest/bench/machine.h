/* What the figures were measured on. */
#ifndef LOADTEST_BENCH_MACHINE_H
#define LOADTEST_BENCH_MACHINE_H

#include <stdbool.h>

typedef struct {
    char processor[128];
    char system[200];
    char redis[32];
    int cores; /* that this process may use */
    double memory_gb;
    double sync_ms;         /* to append 4 KB in the scratch folder and sync it, on average */
    bool scratch_in_memory; /* then a sync is free, and the order figures mean little */
} bench_machine;

bench_machine bench_machine_survey(void);

#endif
