#include "service/orders/operation.h"

#include <stdlib.h>
#include <string.h>

void operation_clear(operation *self)
{
    free(self->order.lines);
    self->order = (order_record){0};
    store_page_free(&self->page);
}

static bool has_lines(const operation *self)
{
    return self->kind == OPERATION_ORDER || self->kind == OPERATION_CANCEL;
}

size_t operation_item_count(const operation *self)
{
    return has_lines(self) ? self->order.line_count : 1;
}

const char *operation_sku(const operation *self, size_t index)
{
    return has_lines(self) ? self->order.lines[index].sku : self->item.sku;
}

void operation_merge_lines(operation *self)
{
    order_line *lines = self->order.lines;
    size_t kept = 1;
    for (size_t i = 1; i < self->order.line_count; i++) {
        size_t same = 0;
        while (same < kept && strcmp(lines[same].sku, lines[i].sku) != 0)
            same++;
        if (same < kept)
            lines[same].quantity += lines[i].quantity;
        else
            lines[kept++] = lines[i];
    }
    self->order.line_count = kept;
}
