/* A chart of horizontal bars for a report page. It fills its container, and its text keeps its size
 * at any width. */
#ifndef LOADTEST_REPORT_BARS_H
#define LOADTEST_REPORT_BARS_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *label; /* NULL sets the bar close under the one before */
    char figure[64];   /* the value in words */
    double value;
    bool pale;
} bar;

/* The scale starts at zero. A `limit` above zero is drawn as a line, and what passes it is hatched.
 */
void bar_chart(FILE *out, const char *title, const bar *bars, size_t count, double limit);

#endif
