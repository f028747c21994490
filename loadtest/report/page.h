/* The frame of a report: one file that runs no script and fetches nothing. Fill it with markup(),
 * bar_chart() and timeline_draw(), using the classes of page.css. One thread a page. */
#ifndef LOADTEST_REPORT_PAGE_H
#define LOADTEST_REPORT_PAGE_H

#include <stdbool.h>

#include "common/cause.h"
#include "loadtest/report/markup.h"

/* Replaces the file, and writes up to the heading and its lead paragraph. NULL on failure. */
FILE *page_open(const char *path, const char *command, const char *title, const char *lead,
                cause *why);

/* Ends and closes the page. False if any of it could not be written. */
bool page_close(FILE *out, const char *path, cause *why);

/* How a result is shown. Each has a sign and a shape of its own, so none rests on colour. */
typedef enum {
    TONE_GOOD,
    TONE_BAD,
    TONE_NEUTRAL
} tone;

const char *tone_class(tone shade);

/* A word or two in a pill, and a whole sentence in a box. */
void page_badge(FILE *out, tone shade, const char *text);
void page_verdict(FILE *out, tone shade, const char *sentence);

/* The same two steps without the frame, for a picture in a file of its own. */
FILE *report_file_open(const char *path, cause *why);
bool report_file_close(FILE *out, const char *path, cause *why);

/* Says where a report is; on standard error if standard output holds JSON. */
void report_announce(const char *path, bool json);

/* Says why `stocklock COMMAND` wrote no file. Returns the run's exit code, or bad usage for 0. */
int report_failed(const char *command, const cause *why, int exit_code);

#endif
