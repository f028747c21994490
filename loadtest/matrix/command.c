/* stocklock matrix. One cell goes: scenarios.c (steps) -> director.c (real processes) -> evidence
 * -> judge.c -> story.c -> terminal.c, json.c, html.c. */
#include "loadtest/matrix/command.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/flags.h"
#include "loadtest/matrix/output.h"
#include "loadtest/matrix/story.h"

#define SEPARATORS ", \t\r\n"

typedef struct {
    const char *locks, *scenarios, *store, *report, *timeline;
    bool json;
} matrix_options;

typedef struct {
    const char *flag;
    size_t count;
    const char *(*name)(size_t index);
} menu;

static const char *mode_name(size_t index)
{
    return matrix_modes[index].name;
}

static const char *scenario_name(size_t index)
{
    return matrix_scenarios[index]->name;
}

static size_t find_on_menu(const flag_set *set, const menu *from, const char *word, size_t length)
{
    cause names = {""};
    for (size_t i = 0; i < from->count; i++) {
        if (strlen(from->name(i)) == length && strncasecmp(from->name(i), word, length) == 0)
            return i;
        cause_set(&names, "%s%s, ", names.text, from->name(i));
    }
    flags_refuse(set, "%s: \"%.*s\" is not one of %sall", from->flag, (int)length, word,
                 names.text);
}

/* One bit for each entry of the menu that `list` names. */
static unsigned choose(const flag_set *set, const menu *from, const char *list)
{
    unsigned chosen = 0;
    list += strspn(list, SEPARATORS);
    do {
        size_t length = strcspn(list, SEPARATORS);
        bool all = length == 3 && strncasecmp(list, "all", 3) == 0;
        chosen |= all ? ~0U : 1U << find_on_menu(set, from, list, length);
        list += length;
        list += strspn(list, SEPARATORS);
    } while (*list != '\0');
    return chosen;
}

static void choose_cells(const flag_set *set, const matrix_options *options, matrix_grid *grid)
{
    unsigned modes = choose(set, &(menu){"--lock", MATRIX_MODES, mode_name}, options->locks);
    unsigned scenarios =
        choose(set, &(menu){"--scenario", MATRIX_SCENARIOS, scenario_name}, options->scenarios);
    for (size_t row = 0; row < MATRIX_MODES; row++) {
        if ((modes >> row & 1) == 0)
            continue;
        matrix_cell *cells = grid->cells[grid->mode_count++];
        grid->scenario_count = 0;
        for (size_t column = 0; column < MATRIX_SCENARIOS; column++) {
            if (scenarios >> column & 1) {
                cells[grid->scenario_count].mode = &matrix_modes[row];
                cells[grid->scenario_count++].scene = matrix_scenarios[column];
            }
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
    grid->redis_store = strcmp(options.store, "redis") == 0;
    if (!grid->redis_store && strcmp(options.store, "sqlite") != 0)
        flags_refuse(&set, "--store: \"%s\" is neither sqlite nor redis", options.store);
    choose_cells(&set, &options, grid);
    if (options.timeline != NULL && !is_one_cell(grid))
        flags_refuse(&set, "--timeline draws one cell: name one --lock and one --scenario");
    return options;
}

static void show_progress(size_t done, size_t total)
{
    if (!isatty(STDERR_FILENO))
        return;
    if (done < total)
        fprintf(stderr, "\rstaged %zu of %zu cells", done, total);
    else
        fputs("\r\033[K", stderr);
}

static bool write_files(const matrix_options *options, const matrix_grid *grid, cause *why)
{
    if (options->report != NULL) {
        if (!matrix_write_page(options->report, grid, why))
            return false;
        fprintf(options->json ? stderr : stdout, "Report: %s\n", options->report);
    }
    if (options->timeline == NULL)
        return true;
    timeline line;
    story_tell(&grid->cells[0][0], &line);
    cause title = story_title(&grid->cells[0][0]);
    return timeline_write(options->timeline, &line, title.text, why);
}

int matrix_command(int argc, char **argv)
{
    static matrix_grid grid;
    matrix_options options = parse(argc, argv, &grid);
    grid_stage(&grid, show_progress);

    if (options.json)
        matrix_print_json(stdout, &grid);
    else if (is_one_cell(&grid))
        matrix_print_story(stdout, &grid.cells[0][0]);
    else
        matrix_print_grid(stdout, &grid);

    int exit_code = grid_summarize(&grid).exit_code;
    cause why;
    if (write_files(&options, &grid, &why))
        return exit_code;
    fprintf(stderr, "stocklock matrix: %s\n", why.text);
    return exit_code == EXIT_SUCCESS ? EXIT_USAGE : exit_code;
}
