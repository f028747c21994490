/* A picture of what two parties did around one lock. Time runs down, one row an event, so that
 * events a microsecond apart stay readable; the lanes stand side by side, so that two holders at
 * once are seen at once. Plain values; the caller owns them. */
#ifndef LOADTEST_REPORT_TIMELINE_H
#define LOADTEST_REPORT_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "common/cause.h"

enum {
    TIMELINE_LANES = 2,
    TIMELINE_ROWS = 128,
    LANE_NONE = -1 /* a fault that strikes neither party */
};

typedef enum {
    MARK_STEP,
    MARK_READ,
    MARK_WRITE,
    MARK_RENEWAL,
    MARK_FAULT
} timeline_mark;

typedef enum {
    HOLD_NONE,
    HOLD_HELD,  /* has the lock */
    HOLD_LAPSED /* goes on as if it had */
} timeline_hold;

typedef struct {
    double ms;
    int lane;
    timeline_mark mark;
    int repeats;                         /* of a renewal: one tick each */
    char label[48];                      /* about 18 letters fit a lane on a phone */
    const char *wrong;                   /* if it went wrong here: how, in a word */
    timeline_hold holds[TIMELINE_LANES]; /* from this row on */
} timeline_row;

typedef struct {
    const char *lanes[TIMELINE_LANES]; /* names; the second may be NULL */
    timeline_row rows[TIMELINE_ROWS];
    size_t count;
} timeline;

/* For a report page: the picture, and the key to its signs. */
void timeline_draw(FILE *out, const timeline *line, const char *title);
void timeline_draw_key(FILE *out);

/* Title, picture and key as an SVG file that brings its own background. */
bool timeline_write(const char *path, const timeline *line, const char *title, cause *why);

#endif
