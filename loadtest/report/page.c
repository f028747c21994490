#include "loadtest/report/page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/flags.h"

extern const char embedded_loadtest_report_palette_css[];
extern const char embedded_loadtest_report_page_css[];
extern const char embedded_loadtest_report_timeline_css[];

FILE *report_file_open(const char *path, cause *why)
{
    FILE *out = fopen(path, "we");
    if (out == NULL)
        cause_set(why, "cannot write %s: %s", path, strerror(errno));
    return out;
}

bool report_file_close(FILE *out, const char *path, cause *why)
{
    bool whole = !ferror(out);
    if (fclose(out) == 0 && whole)
        return true;
    cause_set(why, "cannot write %s: %s", path, strerror(errno));
    return false;
}

void report_announce(const char *path, bool json)
{
    fprintf(json ? stderr : stdout, "Report: %s\n", path);
}

int report_failed(const char *command, const cause *why, int exit_code)
{
    fflush(stdout);
    fprintf(stderr, "stocklock %s: %s\n", command, why->text);
    return exit_code == EXIT_SUCCESS ? EXIT_USAGE : exit_code;
}

FILE *page_open(const char *path, const char *command, const char *title, const char *lead,
                cause *why)
{
    FILE *out = report_file_open(path, why);
    if (out == NULL)
        return NULL;
    markup(out,
           "<!doctype html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
           "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
           "<meta http-equiv='Content-Security-Policy'"
           " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
           "<title>%s · Stocklock</title>\n",
           title);
    fprintf(out, "<style>\n%s%s%s</style>\n", embedded_loadtest_report_palette_css,
            embedded_loadtest_report_page_css, embedded_loadtest_report_timeline_css);
    markup(out,
           "</head>\n<body>\n<main>\n<header>\n<p class='command'>%s</p>\n<h1>%s</h1>\n"
           "<p class='lead'>%s</p>\n</header>\n",
           command, title, lead);
    return out;
}

bool page_close(FILE *out, const char *path, cause *why)
{
    markup(out,
           "<footer>Observed by Stocklock %s, with real processes and a real Redis.</footer>\n"
           "</main>\n</body>\n</html>\n",
           STOCKLOCK_VERSION);
    return report_file_close(out, path, why);
}

const char *tone_class(tone shade)
{
    static const char *const classes[] = {
        [TONE_GOOD] = "good", [TONE_BAD] = "bad", [TONE_NEUTRAL] = "neutral"};
    return classes[shade];
}

void page_badge(FILE *out, tone shade, const char *text)
{
    markup(out, "<span class='badge %s'>%s</span>", tone_class(shade), text);
}

void page_verdict(FILE *out, tone shade, const char *sentence)
{
    markup(out, "<p class='verdict %s'>%s</p>\n", tone_class(shade), sentence);
}
