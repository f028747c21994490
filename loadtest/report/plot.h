/* Plots over time, for a report page. They fill their container, their text
 * keeps its size at any width, and plots of one span line up. One thread a stream. */
#ifndef LOADTEST_REPORT_PLOT_H
#define LOADTEST_REPORT_PLOT_H

#include <stdbool.h>
#include <stdio.h>

/* In seconds. */
typedef struct {
    double from, to;
} time_span;

/* What the plots of one section share. */
typedef struct {
    time_span span;
    const time_span *bands; /* shaded behind each plot */
    size_t band_count;
    double alarm; /* an instant to mark in each plot; NaN for none */
} plot_frame;

typedef struct {
    double at, value; /* a value of NaN leaves a gap */
} plot_point;

/* Either is told from the other by shape, not colour. */
typedef enum {
    PLOT_AREA,
    PLOT_LINE,
    PLOT_STYLES
} plot_style;

typedef struct {
    const char *title;
    bool logarithmic;
    size_t count;
    const plot_point *points[PLOT_STYLES]; /* `count` of each; either may be NULL */
    const char *names[PLOT_STYLES];        /* for the key; NULL if the title says it all */
} plot;

void plot_draw(FILE *out, const plot_frame *frame, const plot *data);

/* A named row with a mark for each span that reaches into the frame. */
void plot_lane(FILE *out, const plot_frame *frame, const char *name, const time_span *marks,
               size_t count);

/* The seconds, to go under the last lane. plot_draw() has its own. */
void plot_axis(FILE *out, const plot_frame *frame);

#endif
