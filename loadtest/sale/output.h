/* The results of sales, for people and for programs. */
#ifndef LOADTEST_SALE_OUTPUT_H
#define LOADTEST_SALE_OUTPUT_H

#include "loadtest/sale/sale.h"

/* What was sold, one table with a row for each sale, and the verdicts. */
void sale_print_table(FILE *out, const sale_result *results, size_t count);

/* The caller owns the object. */
cJSON *sale_as_json(const sale_result *result);
const char *sale_verdict_name(sale_verdict verdict);

/* Prints `json` on standard output, and frees it. */
void print_json(cJSON *json);

#endif
