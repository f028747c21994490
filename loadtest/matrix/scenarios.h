/* The nine faults. Static data. */
#ifndef LOADTEST_MATRIX_SCENARIOS_H
#define LOADTEST_MATRIX_SCENARIOS_H

#include "loadtest/matrix/director.h"
#include "loadtest/matrix/judge.h"

typedef struct {
    const char *name;
    const char *fault;     /* a headline */
    const char *staging;   /* the steps, in words */
    const char *passes_if; /* the judge, in words */
    lock_keeping needs;    /* it has no meaning for a mode whose lock reaches less far */
    stage_setting setting;
    void (*steps)(director *);
    judgement (*judge)(const evidence *);
} scenario;

enum {
    MATRIX_SCENARIOS = 9
};

extern const scenario *const matrix_scenarios[MATRIX_SCENARIOS];

#endif
