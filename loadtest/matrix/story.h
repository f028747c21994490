/* A cell's events in words, for the terminal and for the picture. No I/O. */
#ifndef LOADTEST_MATRIX_STORY_H
#define LOADTEST_MATRIX_STORY_H

#include "loadtest/matrix/grid.h"
#include "loadtest/report/timeline.h"

void story_tell(const matrix_cell *cell, timeline *out);

/* "The holder releases late, under --lock v2" */
cause story_title(const matrix_cell *cell);

/* Milliseconds from the cell's first event. */
double story_ms(const evidence *seen, const matrix_event *event);

#endif
