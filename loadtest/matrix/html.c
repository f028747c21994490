#include "loadtest/report/page.h"

#include <stdlib.h>

#include "loadtest/matrix/output.h"
#include "loadtest/matrix/story.h"

/* What stands in the grid where a word has no room. */
static const char *const short_names[CELL_OUTCOMES] = {
    [CELL_UNCLEAR] = "?",   [CELL_NOT_APPLICABLE] = "–", [CELL_OK] = "✓",
    [CELL_OVERSOLD] = "Ov", [CELL_STUCK] = "Sk",         [CELL_STOLEN] = "Sn",
    [CELL_DEADLOCK] = "Dl", [CELL_MISCOUNTED] = "Mc",
};

static const char *const meanings[CELL_OUTCOMES] = {
    [CELL_UNCLEAR] = "the run could not tell",
    [CELL_NOT_APPLICABLE] = "no meaning for this mode",
    [CELL_OK] = "nothing went wrong",
    [CELL_OVERSOLD] = "one unit was sold twice",
    [CELL_STUCK] = "nobody can buy any more",
    [CELL_STOLEN] = "another's lock was deleted",
    [CELL_DEADLOCK] = "the holder waited for itself",
    [CELL_MISCOUNTED] = "replies, orders and stock disagree",
};

static tone tone_of(cell_outcome outcome)
{
    if (cell_outcome_is_failure(outcome))
        return TONE_BAD;
    return outcome == CELL_OK ? TONE_GOOD : TONE_NEUTRAL;
}

static void open_link(FILE *out, const matrix_cell *cell)
{
    markup(out, "<a href='#%s-%s' title='%s in %s: %s'>", cell->mode->name, cell->scene->name,
           cell->mode->name, cell->scene->name, cell_outcome_name(cell->verdict.outcome));
}

static void write_grid_key(FILE *out, const matrix_grid *grid)
{
    bool occurs[CELL_OUTCOMES] = {false};
    for (size_t row = 0; row < grid->mode_count; row++) {
        for (size_t column = 0; column < grid->scenario_count; column++)
            occurs[grid->cells[row][column].verdict.outcome] = true;
    }
    markup(out, "<ul class='note grid-key'>\n");
    for (cell_outcome outcome = 0; outcome < CELL_OUTCOMES; outcome++) {
        if (occurs[outcome])
            markup(out, "<li><b><span class='on-phones'>%s</span>%s:</b> %s</li>\n",
                   short_names[outcome], cell_outcome_name(outcome), meanings[outcome]);
    }
    markup(out, "</ul>\n");
}

static void write_grid(FILE *out, const matrix_grid *grid)
{
    markup(out, "<div class='card'>\n<table class='grid'>\n<thead><tr><th>lock</th>");
    for (size_t column = 0; column < grid->scenario_count; column++) {
        const scenario *scene = grid->cells[0][column].scene;
        markup(out, "<th scope='col'><a href='#%s' title='%s'>%s</a></th>", scene->name,
               scene->fault, scene->name);
    }
    markup(out, "</tr></thead>\n");
    for (size_t row = 0; row < grid->mode_count; row++) {
        const matrix_mode *mode = grid->cells[row][0].mode;
        markup(out, "<tr><th scope='row' title='%s'><code>%s</code></th>", mode->about, mode->name);
        for (size_t column = 0; column < grid->scenario_count; column++) {
            cell_outcome outcome = grid->cells[row][column].verdict.outcome;
            markup(out, "<td>");
            open_link(out, &grid->cells[row][column]);
            markup(out, "<span class='badge %s' data-short='%s'>%s</span></a></td>\n",
                   tone_class(tone_of(outcome)), short_names[outcome], cell_outcome_name(outcome));
        }
        markup(out, "</tr>\n");
    }
    markup(out, "</table>\n");
    write_grid_key(out, grid);
    markup(out, "</div>\n");
}

static void write_modes(FILE *out, const matrix_grid *grid)
{
    markup(out,
           "<div class='cards'>\n<div class='card'><h3>The locks</h3>\n<table class='note'>\n");
    for (size_t row = 0; row < grid->mode_count; row++) {
        const matrix_mode *mode = grid->cells[row][0].mode;
        markup(out, "<tr><th scope='row'><code>%s</code></th><td>%s%s</td></tr>\n", mode->name,
               mode->about, mode->safe ? " (safe)" : "");
    }
    markup(out, "</table></div>\n<div class='card'><h3>Reading a timeline</h3>\n"
                "<p>Each of two buyers orders one unit, and each has a lane. Time runs down the "
                "page, one row for each recorded event, so the scale is not even: the milliseconds "
                "are on the left.</p>\n<p>The bar is the lock. A <i>lease</i> is how long Redis "
                "keeps a lock unless it is renewed. Where the bar turns dashed, the lock is gone "
                "and its holder is still at work.</p>\n");
    timeline_draw_key(out);
    markup(out, "</div>\n</div>\n");
}

static void write_cell(FILE *out, const matrix_cell *cell, const char *command, bool featured)
{
    cell_outcome outcome = cell->verdict.outcome;
    markup(out, "<article class='card cell%s' id='%s-%s'>\n<h3><code>--lock %s</code> ",
           featured ? "" : " other", cell->mode->name, cell->scene->name, cell->mode->name);
    page_badge(out, tone_of(outcome), cell_outcome_name(outcome));
    markup(out, "</h3>\n<p class='note'>%s</p>\n", cell->mode->about);
    timeline line;
    story_tell(cell, &line);
    cause title = story_title(cell);
    if (line.count > 0)
        timeline_draw(out, &line, title.text);
    markup(out,
           "<p>%s</p>\n<p class='note'><code>%s --lock %s --scenario %s</code></p>\n"
           "</article>\n",
           cell->verdict.reason.text, command, cell->mode->name, cell->scene->name);
}

/* The lesson of a scenario is the last lock that fails it, beside the one after. The others appear
 * when a link asks for them. */
static void write_scenario(FILE *out, const matrix_grid *grid, size_t column)
{
    const scenario *scene = grid->cells[0][column].scene;
    markup(out,
           "<section>\n<h2 id='%s'><code>%s</code> %s</h2>\n<p>%s</p>\n"
           "<p>A lock passes if <b>%s</b>.</p>\n<p class='others'>\n",
           scene->name, scene->name, scene->fault, scene->staging, scene->passes_if);
    size_t lesson = 0;
    for (size_t row = 0; row < grid->mode_count; row++) {
        const matrix_cell *cell = &grid->cells[row][column];
        if (cell_outcome_is_failure(cell->verdict.outcome))
            lesson = row;
        open_link(out, cell);
        page_badge(out, tone_of(cell->verdict.outcome), cell->mode->name);
        markup(out, "</a>\n");
    }
    markup(out, "</p>\n<div class='cards'>\n");
    for (size_t row = 0; row < grid->mode_count; row++)
        write_cell(out, &grid->cells[row][column], grid_command(grid),
                   row == lesson || row == lesson + 1 || grid->mode_count <= 2);
    markup(out, "</div>\n<p class='note'><a href='#top'>Back to the grid</a></p>\n</section>\n");
}

bool matrix_write_page(const char *path, const matrix_grid *grid, cause *why)
{
    FILE *out = page_open(
        path, grid_command(grid), "Which lock survives which fault",
        "A shop sells from several instances, and a lock should keep them from selling the same "
        "unit twice. Each row is one way to write that lock, and each column is a fault that was "
        "staged against it. Pick a cell to see what happened.",
        why);
    if (out == NULL)
        return false;
    grid_summary summary = grid_summarize(grid);
    page_verdict(out, summary.exit_code == EXIT_FAILURE ? TONE_BAD : TONE_NEUTRAL,
                 summary.sentence.text);
    write_grid(out, grid);
    write_modes(out, grid);
    for (size_t column = 0; column < grid->scenario_count; column++)
        write_scenario(out, grid, column);
    return page_close(out, path, why);
}
