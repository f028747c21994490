/* Writing HTML and SVG so that text stays text. One thread a stream. */
#ifndef LOADTEST_REPORT_MARKUP_H
#define LOADTEST_REPORT_MARKUP_H

#include <stdio.h>

/* Like fprintf, but only `format` is markup: each %s is escaped, for content or a quoted attribute.
 * It knows %s, %d, %lld, %.Nf with one digit N, and %%, and aborts on any other. Errors stay on
 * the stream. */
void markup(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
