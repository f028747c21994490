/* The load generator: many buyers on one thread, each with one request under way, over kept-alive
 * connections. It never sends a request twice by itself. It makes the process ignore SIGPIPE. */
#ifndef LOADTEST_SALE_DRIVER_H
#define LOADTEST_SALE_DRIVER_H

#include "loadtest/rig/shop.h"
#include "loadtest/sale/history.h"

/* A buyer's next step. */
typedef struct {
    history_entry ask; /* kind, lines, key, instance, and the id of a cancel */
    int64_t delay_ms;  /* before it is sent */
} driver_step;

/* Fills the zeroed `step`, or returns false to retire the buyer. `last` is the buyer's previous
 * request with its answer, or NULL at first. */
typedef bool driver_workload(void *context, int buyer, const history_entry *last,
                             driver_step *step);

typedef struct {
    rig_instance *const *instances; /* only their addresses and tokens are read, at the start */
    int instance_count;
    int buyers;
    int64_t stop_at;    /* no request is begun after this instant */
    int64_t timeout_ms; /* of silence, after which a request's outcome is unknown */
    driver_workload *workload;
    void *workload_context;
    void (*tick)(void *context, const history *so_far); /* ten times a second; may be NULL */
    void *tick_context;
} driver_plan;

/* Returns when every buyer has retired or stopped, and each request sent is in `told`. The
 * callbacks run on the calling thread. Idempotency keys get a prefix that is new for each call. */
void driver_run(const driver_plan *plan, history *told);

#endif
