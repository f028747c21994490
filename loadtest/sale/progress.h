/* A progress bar on standard error. It draws nothing unless that is a terminal. One thread. */
#ifndef LOADTEST_SALE_PROGRESS_H
#define LOADTEST_SALE_PROGRESS_H

#include <stdint.h>

void progress_show(const char *label, int64_t done, int64_t total, const char *unit);
void progress_clear(void);

#endif
