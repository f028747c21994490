#include "tests/orders/operations.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

static operation *make(operation_kind kind, size_t lines)
{
    operation *op = calloc(1, sizeof *op);
    op->kind = kind;
    op->deadline = CLOCK_NEVER;
    op->order.line_count = lines;
    op->order.lines = calloc(lines + 1, sizeof *op->order.lines);
    return op;
}

operation *make_order(const char *skus, const char *key)
{
    operation *op = make(OPERATION_ORDER, strlen(skus));
    for (size_t i = 0; skus[i] != '\0'; i++)
        op->order.lines[i] = (order_line){{skus[i]}, 1};
    op->order.id = order_id_make();
    snprintf(op->key, sizeof op->key, "%s", key);
    operation_merge_lines(op);
    return op;
}

operation *make_cancel(const operation *order)
{
    operation *op = make(OPERATION_CANCEL, order->order.line_count);
    op->order.id = order->order.id;
    memcpy(op->order.lines, order->order.lines, op->order.line_count * sizeof(order_line));
    return op;
}

operation *make_supply(operation_kind kind, char sku, int64_t amount)
{
    operation *op = make(kind, 0);
    op->item.sku[0] = sku;
    op->amount = amount;
    return op;
}

void free_operation(operation *op)
{
    operation_clear(op);
    free(op);
}
