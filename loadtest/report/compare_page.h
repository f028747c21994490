/* The page of `stocklock compare --report`. */
#ifndef LOADTEST_REPORT_COMPARE_PAGE_H
#define LOADTEST_REPORT_COMPARE_PAGE_H

#include "common/cause.h"
#include "loadtest/sale/sale.h"

/* `results` is the same sale under each mode, one at least. False if the file cannot be written. */
bool compare_page_write(const char *path, const sale_result *results, size_t count, cause *why);

#endif
