#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loadtest/matrix/output.h"
#include "loadtest/matrix/story.h"

enum {
    MODE_WIDTH = 6,
    GUTTER = 2,
    LANE_WIDTH = 20,
    PARAGRAPH_WIDTH = 78
};

static void print_outcome(FILE *out, cell_outcome outcome)
{
    bool alarm =
        cell_outcome_is_failure(outcome) && isatty(fileno(out)) && getenv("NO_COLOR") == NULL;
    fprintf(out, alarm ? "\033[1;31m%s\033[0m" : "%s", cell_outcome_name(outcome));
}

static int column_width(const matrix_grid *grid, size_t column)
{
    size_t width = strlen(grid->cells[0][column].scene->name);
    for (size_t row = 0; row < grid->mode_count; row++) {
        size_t length = strlen(cell_outcome_name(grid->cells[row][column].verdict.outcome));
        width = length > width ? length : width;
    }
    return (int)width;
}

/* The heading is a row too. Padding comes before a word, so that no line ends in blanks. */
static void print_row(FILE *out, const matrix_grid *grid, const matrix_cell *cells, bool heading)
{
    int padding = MODE_WIDTH - fprintf(out, "%s", heading ? "lock" : cells->mode->name);
    for (size_t column = 0; column < grid->scenario_count; column++) {
        const matrix_cell *cell = &cells[column];
        const char *word = heading ? cell->scene->name : cell_outcome_name(cell->verdict.outcome);
        fprintf(out, "%*s", padding + GUTTER, "");
        if (heading)
            fputs(word, out);
        else
            print_outcome(out, cell->verdict.outcome);
        padding = column_width(grid, column) - (int)strlen(word);
    }
    fputc('\n', out);
}

static void print_paragraph(FILE *out, const char *text, int column)
{
    while (*text != '\0') {
        int length = (int)strcspn(text, " ");
        if (column > 0) {
            bool fits = column + 1 + length <= PARAGRAPH_WIDTH;
            fputc(fits ? ' ' : '\n', out);
            column = fits ? column + 1 : 0;
        }
        column += fprintf(out, "%.*s", length, text);
        text += length;
        text += strspn(text, " ");
    }
    fputc('\n', out);
}

static const matrix_cell *last_failure(const matrix_grid *grid)
{
    const matrix_cell *found = NULL;
    for (size_t row = 0; row < grid->mode_count; row++) {
        for (size_t column = grid->scenario_count; column-- > 0;) {
            if (cell_outcome_is_failure(grid->cells[row][column].verdict.outcome))
                found = &grid->cells[row][column];
        }
    }
    return found;
}

void matrix_print_grid(FILE *out, const matrix_grid *grid)
{
    print_row(out, grid, grid->cells[0], true);
    for (size_t row = 0; row < grid->mode_count; row++)
        print_row(out, grid, grid->cells[row], false);
    fputc('\n', out);
    grid_summary summary = grid_summarize(grid);
    print_paragraph(out, summary.sentence.text, 0);
    const matrix_cell *example = last_failure(grid);
    if (example != NULL)
        fprintf(out, "Watch one: %s --lock %s --scenario %s\n", grid_command(grid),
                example->mode->name, example->scene->name);
}

static void print_lanes(FILE *out, const timeline_row *row)
{
    static const char signs[] = {[HOLD_NONE] = ' ', [HOLD_HELD] = '#', [HOLD_LAPSED] = '?'};
    char text[160];
    int length = snprintf(text, sizeof text, "%6.0f  %*s %c %c %s%s%s", row->ms, LANE_WIDTH,
                          row->lane == 0 ? row->label : "", signs[row->holds[0]],
                          signs[row->holds[1]], row->lane == 1 ? row->label : "",
                          row->wrong != NULL ? "  <-- " : "", row->wrong != NULL ? row->wrong : "");
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (row->lane == LANE_NONE)
        fprintf(out, "%6.0f  %*s-- %s --\n", row->ms, LANE_WIDTH - 11, "", row->label);
    else
        fprintf(out, "%.*s\n", length, text);
}

void matrix_print_story(FILE *out, const matrix_cell *cell)
{
    cause text = story_title(cell);
    fprintf(out, "%s\n(%s)\n\n", text.text, cell->mode->about);
    print_paragraph(out, cell->scene->staging, 0);
    fprintf(out, "A lock passes if %s.\n\n", cell->scene->passes_if);

    timeline line;
    story_tell(cell, &line);
    if (line.count > 0) {
        fprintf(out, "%6s  %*s", "ms", LANE_WIDTH, line.lanes[0]);
        if (line.lanes[1] != NULL)
            fprintf(out, "     %s", line.lanes[1]);
        fputc('\n', out);
        for (size_t i = 0; i < line.count; i++)
            print_lanes(out, &line.rows[i]);
        fputs(cell->mode->kept == KEPT_NOWHERE
                  ? "\n"
                  : "\n        # holds the lock    ? goes on without it\n\n",
              out);
    }
    print_outcome(out, cell->verdict.outcome);
    fputc(':', out);
    print_paragraph(out, cell->verdict.reason.text,
                    (int)strlen(cell_outcome_name(cell->verdict.outcome)) + 1);
}
