/* Makes operations for the tests of the pure order code. End each with free_operation(). */
#ifndef TESTS_ORDERS_OPERATIONS_H
#define TESTS_ORDERS_OPERATIONS_H

#include "service/orders/operation.h"

/* One unit for each letter of `skus`: "aab" is two of a and one of b. `key` may be "". */
operation *make_order(const char *skus, const char *key);
operation *make_cancel(const operation *order);
operation *make_supply(operation_kind kind, char sku, int64_t amount);
void free_operation(operation *op);

#endif
