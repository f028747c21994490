/* stocklockd's settings, from flags and STOCKLOCK_* variables. Read-only once parsed. */
#ifndef SERVICE_CONFIG_H
#define SERVICE_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *listen;
    const char *redis;
    const char *store;
    const char *shop;
    const char *ca_file;
    const char *lock;
    int64_t lease_ms;
    int64_t wait_ms;
    int64_t batch;
    int64_t work_ms;
    int64_t max_waiting;
    int64_t max_connections;
    int64_t idle_ms;
    bool risk_losing_orders;
    bool no_auth;
    const char *token; /* NULL if none; from the environment only, where `ps` does not show it */
    const char *stage; /* NULL unless `stocklock matrix` or a test started this instance */
    bool stage_nested; /* v1 to v4 really take their lock a second time */
} config;

/* Exits after --help or bad usage. Strings point into argv and the environment. */
config config_parse(int argc, char **argv);

#endif
