#include "loadtest/matrix/grid.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "loadtest/rig/rig.h"

enum {
    SIDE_BY_SIDE = 6, /* a cell mostly waits */
    MOST_TAKES = 4
};

/* Each further take doubles the times. A failure that was seen in a good take is never staged
 * again, and the last take stands even if it is doubtful, so no faulty lock can hide here. */
static void stage_cell(matrix_cell *cell, bool redis_store)
{
    const scenario *scene = cell->scene;
    if (cell->mode->kept < scene->needs) {
        cell->verdict.outcome = CELL_NOT_APPLICABLE;
        cause_set(&cell->verdict.reason, "This fault needs a lock%s, and this mode has none.",
                  scene->needs > KEPT_IN_PROCESS ? " in Redis" : "");
        return;
    }
    take_plan plan = {cell->mode, &scene->setting, scene->steps, redis_store, .pace = 1};
    for (; cell->takes < MOST_TAKES; plan.pace *= 2) {
        cause why;
        cell->takes++;
        take_quality quality = director_stage(&plan, &cell->seen, &why);
        /* No starved machine excuses this. */
        cell->verdict = judge_sales(&cell->seen);
        if (cell->mode->safe && cell->verdict.outcome == CELL_OVERSOLD)
            return;
        cell->verdict = quality == TAKE_SPOILED
                            ? (judgement){.outcome = CELL_UNCLEAR, .reason = why}
                            : scene->judge(&cell->seen);
        if (cell->verdict.outcome != CELL_UNCLEAR && quality == TAKE_GOOD)
            return;
    }
}

typedef struct {
    matrix_grid *grid;
    void (*on_progress)(size_t done, size_t total);
    pthread_mutex_t mutex;
    size_t begun, done;
} schedule;

static void *stage_cells(void *argument)
{
    schedule *work = argument;
    matrix_grid *grid = work->grid;
    size_t total = grid->mode_count * grid->scenario_count;
    pthread_mutex_lock(&work->mutex);
    while (work->begun < total) {
        size_t next = work->begun++;
        pthread_mutex_unlock(&work->mutex);
        stage_cell(&grid->cells[next / grid->scenario_count][next % grid->scenario_count],
                   grid->redis_store);
        pthread_mutex_lock(&work->mutex);
        work->on_progress(++work->done, total);
    }
    pthread_mutex_unlock(&work->mutex);
    return NULL;
}

void grid_stage(matrix_grid *grid, void (*on_progress)(size_t done, size_t total))
{
    schedule work = {.grid = grid, .on_progress = on_progress, .mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_t threads[SIDE_BY_SIDE];
    for (size_t i = 0; i < SIDE_BY_SIDE; i++) {
        int error = pthread_create(&threads[i], NULL, stage_cells, &work);
        if (error != 0)
            rig_fail("cannot start a thread: %s", strerror(error));
    }
    for (size_t i = 0; i < SIDE_BY_SIDE; i++)
        pthread_join(threads[i], NULL);
}

grid_summary grid_summarize(const matrix_grid *grid)
{
    const matrix_cell *broken = NULL, *unclear = NULL;
    size_t failures = 0, staged = 0;
    cause safe = {""};
    for (size_t row = 0; row < grid->mode_count; row++) {
        const matrix_mode *mode = grid->cells[row][0].mode;
        if (mode->safe)
            cause_set(&safe, "%s%s --lock %s", safe.text,
                      safe.text[0] != '\0' ? " or" : ", and none under", mode->name);
        for (size_t column = 0; column < grid->scenario_count; column++) {
            const matrix_cell *cell = &grid->cells[row][column];
            bool failed = cell_outcome_is_failure(cell->verdict.outcome);
            failures += failed;
            staged += cell->verdict.outcome != CELL_NOT_APPLICABLE;
            if (failed && cell->mode->safe)
                broken = cell;
            if (cell->verdict.outcome == CELL_UNCLEAR)
                unclear = cell;
        }
    }
    grid_summary summary = {.exit_code = EXIT_SUCCESS};
    if (broken != NULL) {
        summary.exit_code = EXIT_FAILURE;
        cause_set(&summary.sentence, "The promise broke: the safe mode \"%s\" failed in %s. %s",
                  broken->mode->name, broken->scene->name, broken->verdict.reason.text);
    } else if (unclear != NULL) {
        summary.exit_code = EXIT_COULD_NOT_TELL;
        cause_set(&summary.sentence, "Could not tell how \"%s\" fares in %s. %s",
                  unclear->mode->name, unclear->scene->name, unclear->verdict.reason.text);
    } else {
        cause_set(&summary.sentence, "%zu of %zu staged cells went wrong%s.", failures, staged,
                  failures > 0 ? safe.text : "");
    }
    return summary;
}

const char *grid_command(const matrix_grid *grid)
{
    return grid->redis_store ? "stocklock matrix --store redis" : "stocklock matrix";
}
