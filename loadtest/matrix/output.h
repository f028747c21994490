/* The ways to show a staged grid. */
#ifndef LOADTEST_MATRIX_OUTPUT_H
#define LOADTEST_MATRIX_OUTPUT_H

#include <stdio.h>

#include "loadtest/matrix/grid.h"

void matrix_print_grid(FILE *out, const matrix_grid *grid);
void matrix_print_story(FILE *out, const matrix_cell *cell);
void matrix_print_json(const matrix_grid *grid);
bool matrix_write_page(const char *path, const matrix_grid *grid, cause *why);

#endif
