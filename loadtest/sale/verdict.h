/* Turns a sale's figures and findings into a verdict and its sentence. No I/O. */
#ifndef LOADTEST_SALE_VERDICT_H
#define LOADTEST_SALE_VERDICT_H

#include "loadtest/sale/sale.h"

/* Sets `verdict` and `sentence`. `trouble` is why the result is not audited, if it is not. */
void verdict_reach(sale_result *result, const cause *trouble);

#endif
