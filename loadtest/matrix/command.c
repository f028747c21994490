/* stocklock matrix. One cell goes: scenarios.c (steps) -> director.c (real processes) -> evidence
 * -> judge.c -> story.c -> terminal.c, json.c, html.c. */
#include "loadtest/commands.h"

#include <stdlib.h>

#include "loadtest/matrix/output.h"
#include "loadtest/matrix/story.h"
#include "loadtest/options.h"
#include "loadtest/report/page.h"
#include "loadtest/sale/progress.h"

typedef struct {
    const char *locks, *scenarios, *store, *report, *timeline;
    bool json;
} matrix_options;

static const char *scenario_name(size_t index)
{
    return matrix_scenarios[index]->name;
}

static int by_index(const void *a, const void *b)
{
    return (int)*(const size_t *)a - (int)*(const size_t *)b;
}

/* The grid keeps the order of the lesson, however the flags list it. */
static size_t choose(const flag_set *set, const option_menu *menu, const char *list, size_t *chosen)
{
    size_t count = options_choose(set, menu, list, chosen);
    qsort(chosen, count, sizeof *chosen, by_index);
    return count;
}

static void choose_cells(const flag_set *set, const matrix_options *options, matrix_grid *grid)
{
    static const option_menu scenario_menu = {"--scenario", MATRIX_SCENARIOS, scenario_name};
    size_t modes[MATRIX_MODES], scenarios[MATRIX_SCENARIOS];
    grid->mode_count = choose(set, &lock_menu, options->locks, modes);
    grid->scenario_count = choose(set, &scenario_menu, options->scenarios, scenarios);
    for (size_t row = 0; row < grid->mode_count; row++) {
        for (size_t column = 0; column < grid->scenario_count; column++) {
            grid->cells[row][column].mode = &matrix_modes[modes[row]];
            grid->cells[row][column].scene = matrix_scenarios[scenarios[column]];
        }
    }
}

static bool is_one_cell(const matrix_grid *grid)
{
    return grid->mode_count * grid->scenario_count == 1;
}

static matrix_options parse(int argc, char **argv, matrix_grid *grid)
{
    matrix_options options = {.locks = "all", .scenarios = "all", .store = "sqlite"};
    const flag flags[] = {
        {"lock", "MODES", "some of off,local,v1,v2,v3,v4,v5,v6,on,atomic", .text = &options.locks},
        {"scenario", "NAMES", "some of threads,instances,crash,steal,gap,nested,slow,pause,amnesia",
         .text = &options.scenarios},
        {"store", "KIND", "sqlite or redis", .text = &options.store},
        {"json", NULL, "print the cells and their events as JSON", .on = &options.json},
        {"report", "FILE", "write an HTML page with the grid and every timeline",
         .text = &options.report},
        {"timeline", "FILE", "write one cell's timeline as SVG", .text = &options.timeline},
        {0},
    };
    const flag_set set = {
        .command = "stocklock matrix",
        .about = "Stages each fault against each lock, with real instances and a private Redis,\n"
                 "and prints what it observed. One lock with one scenario tells that cell's story.",
        .flags = flags,
    };
    flags_parse(&set, argc, argv);
    grid->redis_store = options_store_is_redis(&set, options.store);
    choose_cells(&set, &options, grid);
    if (options.timeline != NULL && !is_one_cell(grid))
        flags_refuse(&set, "--timeline draws one cell: name one --lock and one --scenario");
    options_check_writable(&set, "--report", options.report);
    options_check_writable(&set, "--timeline", options.timeline);
    return options;
}

static void show_progress(size_t done, size_t total)
{
    progress_show("matrix", (int64_t)done, (int64_t)total, "cells");
}

static bool write_files(const matrix_options *options, const matrix_grid *grid, cause *why)
{
    if (options->report != NULL) {
        if (!matrix_write_page(options->report, grid, why))
            return false;
        report_announce(options->report, options->json);
    }
    if (options->timeline == NULL)
        return true;
    timeline line;
    story_tell(&grid->cells[0][0], &line);
    cause title = story_title(&grid->cells[0][0]);
    return timeline_write(options->timeline, &line, title.text, why);
}

int matrix_main(int argc, char **argv)
{
    static matrix_grid grid;
    matrix_options options = parse(argc, argv, &grid);
    grid_stage(&grid, show_progress);
    progress_clear();

    if (options.json)
        matrix_print_json(&grid);
    else if (is_one_cell(&grid))
        matrix_print_story(stdout, &grid.cells[0][0]);
    else
        matrix_print_grid(stdout, &grid);

    int exit_code = grid_summarize(&grid).exit_code;
    cause why;
    return write_files(&options, &grid, &why) ? exit_code
                                              : report_failed("matrix", &why, exit_code);
}
