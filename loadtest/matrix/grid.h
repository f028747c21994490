/* The chosen modes against the chosen scenarios, and what came of each pair. */
#ifndef LOADTEST_MATRIX_GRID_H
#define LOADTEST_MATRIX_GRID_H

#include "loadtest/matrix/scenarios.h"

typedef struct {
    const matrix_mode *mode;
    const scenario *scene;
    int takes; /* how often it was staged; the rest is of the last take */
    evidence seen;
    judgement verdict;
} matrix_cell;

/* Too large for a stack. */
typedef struct {
    bool redis_store;
    size_t mode_count, scenario_count;
    matrix_cell cells[MATRIX_MODES][MATRIX_SCENARIOS];
} matrix_grid;

/* Stages the cells, whose `mode` and `scene` are set, several side by side. `on_progress` runs
 * after each, on any thread, one call at a time. Fails as the rig does. */
void grid_stage(matrix_grid *grid, void (*on_progress)(size_t done, size_t total));

typedef struct {
    int exit_code;
    cause sentence;
} grid_summary;

grid_summary grid_summarize(const matrix_grid *grid);

/* The command that stages cells on the same store. */
const char *grid_command(const matrix_grid *grid);

#endif
