/* Short soaks through the real command. */
#ifndef TESTS_SOAK_RUNS_H
#define TESTS_SOAK_RUNS_H

#include "loadtest/rig/http.h"
#include "loadtest/rig/process.h"
#include "tests/support/suite.h"

/* Runs end at their goals; this is for the slowest of machines. */
TCase *soak_case(Suite *suite, const char *name);

/* Starts `stocklock soak --json FLAGS...` with few buyers, and its TMPDIR in the rig's folder. */
rig_process *soak_start(rig *r, const char *const *flags);

/* The JSON result, which lives as long as the rig. Fails the test on another exit code. */
const cJSON *soak_finish(rig *r, rig_process *soak, int exit_code);

/* Runs `on` through one whole deck of faults, and asserts that it held and that all was tried. */
void soak_expect_on_to_hold(const char *store);

#endif
