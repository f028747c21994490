#include "loadtest/sale/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define BACK_AND_ERASE "\r\033[K"

void progress_show(const char *label, int64_t done, int64_t total, const char *unit)
{
    static const char full[] = "##############################";
    static const int width = sizeof full - 1;
    if (!isatty(STDERR_FILENO))
        return;
    int filled = done < total ? (int)(done * width / total) : width;
    fprintf(stderr, BACK_AND_ERASE "%-6s [%-*.*s] %" PRId64 "/%" PRId64 " %s", label, width, filled,
            full, done, total, unit);
}

void progress_clear(void)
{
    if (isatty(STDERR_FILENO))
        fputs(BACK_AND_ERASE, stderr);
}
