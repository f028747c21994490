/* One soak, from stocking the shop to the verdict.
 *
 *     schedule.c (which faults) -> strike.c (real acts) -> the arena <- shoppers.c, through
 * driver.c history and books -> checker.c -> conclusion.c -> summary.c, report.c, keep.c
 *
 * One thread a soak. Trouble with the rig's own servers ends the program, as rig.h says. */
#ifndef LOADTEST_SOAK_SOAK_H
#define LOADTEST_SOAK_SOAK_H

#include "loadtest/sale/sale.h"
#include "loadtest/soak/arena.h"

typedef struct soak_record soak_record;

typedef struct {
    const char *lock;
    bool redis_store;
    int64_t seed;
    int64_t seconds;        /* no round of faults begins after this long */
    int64_t faults, orders; /* if either is above 0, the run ends once it has both, and needs to */
    int64_t buyers;
    int64_t resume_ms; /* how soon selling must resume after faults are healed */
    /* Called after each round, while the buyers go on. Returns false to end the run. Or NULL. */
    bool (*go_on)(void *context, const soak_record *so_far);
    void *context;
} soak_plan;

typedef struct {
    struck_fault struck;
    /* From the healing of its round until each instance had sold each item; -1 if one never did. */
    int64_t resumed_ms;
} soak_fault;

typedef struct {
    int64_t at;
    rig_usage survivors[SOAK_SURVIVORS];
} usage_sample;

struct soak_record {
    soak_plan plan;
    int64_t began_at, ended_at; /* ended_at moves on with each round */
    int64_t orders;             /* confirmed, each counted once */
    soak_fault *faults;
    size_t fault_count;
    usage_sample *usage; /* one before the first round and one after each */
    size_t usage_count;
    /* With no buyer connected. */
    int64_t idle_descriptors_before[SOAK_SURVIVORS], idle_descriptors_after[SOAK_SURVIVORS];

    /* Violations seen while it ran; each is empty if there was none. */
    cause death, stall, imbalance;
    int64_t violation_at; /* when the first was seen, or 0 */

    /* The rest is set when the run has ended. */
    history told;
    shop_books books;
    bool audited; /* if not, `trouble` says why and `found` is zeroes */
    cause trouble;
    findings found;
    int64_t fence_refusals, lock_losses; /* of the survivors alone */
    sale_verdict verdict;
    char sentence[1536];
};

/* The arena must be new, and started with the plan's lock and store. Free the result. */
soak_record soak_run(arena *shop, const soak_plan *plan);
void soak_free(soak_record *record);

#endif
