/* Bodies, arriving in two pieces, for each call that takes one. */
#include "tests/fuzz/http_checks.h"

static void check_accepted(const operation *op)
{
    assert(op->amount <= QUANTITY_MAX);
    assert(op->amount >= (op->kind == OPERATION_ADJUST ? -QUANTITY_MAX : 0));
    assert((op->order.line_count > 0) == (op->kind == OPERATION_ORDER));
    assert(op->order.line_count <= CART_LINES_MAX);
    for (size_t i = 0; i < op->order.line_count; i++) {
        check_sku(op->order.lines[i].sku);
        assert(op->order.lines[i].quantity >= 1 && op->order.lines[i].quantity <= QUANTITY_MAX);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (const route *each = routes; each->method != NULL; each++) {
        if (!each->changes)
            continue;
        request parsed = {.match.route = each, .op.kind = each->kind};
        request_add_body(&parsed, (const char *)data, size / 2);
        request_add_body(&parsed, (const char *)data + size / 2, size - size / 2);
        if (request_finish(&parsed))
            check_accepted(&parsed.op);
        else
            check_refusal(&parsed);
        request_clear(&parsed);
    }
    return 0;
}
