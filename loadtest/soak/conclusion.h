/* What a soak's record amounts to. No I/O; any thread may call. */
#ifndef LOADTEST_SOAK_CONCLUSION_H
#define LOADTEST_SOAK_CONCLUSION_H

#include "loadtest/soak/soak.h"

/* From the start of the run. */
double soak_seconds_at(const soak_record *record, int64_t instant);

/* Whether the plan's time is up, or its faults and orders are reached. */
bool soak_is_long_enough(const soak_record *record);

/* Sets `verdict` and `sentence`. */
void soak_conclude(soak_record *record);

typedef struct {
    int64_t count;
    int64_t mean_lasted_ms, longest_resume_ms; /* the latter is -1 if selling once did not resume */
} fault_tally;

/* With FAULT_KINDS for `kind`, over all faults. */
fault_tally soak_tally(const soak_record *record, fault_kind kind);

typedef struct {
    const char *name;  /* in JSON */
    const char *words; /* to follow the value */
    int64_t value;
} soak_figure;

enum {
    SOAK_FIGURES = 13
};

/* What the run did, which shows whether the faults bit. */
void soak_figures(const soak_record *record, soak_figure figures[SOAK_FIGURES]);

static inline double megabytes(rig_usage usage)
{
    return (double)usage.resident_bytes / 1e6;
}

/* A survivor at its largest in the second quarter of the run, when it has warmed up, and in the
 * last. */
typedef struct {
    rig_usage early, late;
} memory_trend;

memory_trend soak_memory_trend(const soak_record *record, int survivor);

#endif
