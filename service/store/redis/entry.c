#include "service/store/redis/entry.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY_SIZE_AIM 1024
#define HEAD_SIZE 9 /* of a body, and of a line: a number and a count */

static unsigned char *put_head(unsigned char *out, uint64_t number, size_t count)
{
    uint64_t wire = htobe64(number);
    memcpy(out, &wire, sizeof wire);
    out[sizeof wire] = (unsigned char)count;
    return out + HEAD_SIZE;
}

static bool take_head(entry_reader *reader, uint64_t *number, size_t *count)
{
    if (reader->end - reader->body < HEAD_SIZE)
        return false;
    uint64_t wire;
    memcpy(&wire, reader->body, sizeof wire);
    *number = be64toh(wire);
    *count = reader->body[sizeof wire];
    reader->body += HEAD_SIZE;
    return true;
}

size_t entry_room_for(const order_record *order)
{
    size_t size = 1 + sizeof order->id + HEAD_SIZE;
    for (size_t i = 0; i < order->line_count; i++)
        size += HEAD_SIZE + strlen(order->lines[i].sku);
    return size;
}

size_t entry_pack(const order_entry *orders, size_t count, unsigned char *out, size_t *size)
{
    size_t taken = 0;
    for (size_t room = 0; taken < count && taken < ENTRY_ORDERS_MAX && room < ENTRY_SIZE_AIM;)
        room += entry_room_for(orders[taken++].order);

    out[0] = (unsigned char)taken;
    unsigned char *body = out + 1 + taken * sizeof(order_id);
    for (size_t i = 0; i < taken; i++) {
        const order_record *order = orders[i].order;
        memcpy(out + 1 + i * sizeof order->id, &order->id, sizeof order->id);
        body = put_head(body, order->token, order->line_count);
        for (const order_line *line = order->lines; line < order->lines + order->line_count;
             line++) {
            size_t length = strlen(line->sku);
            body = mempcpy(put_head(body, (uint64_t)line->quantity, length), line->sku, length);
        }
    }
    *size = (size_t)(body - out);
    return taken;
}

bool entry_open(entry_reader *reader, const void *bytes, size_t size)
{
    const unsigned char *start = bytes;
    if (size == 0 || start[0] == 0 || start[0] > ENTRY_ORDERS_MAX ||
        size <= start[0] * sizeof(order_id))
        return false;
    *reader = (entry_reader){.id = start + 1,
                             .body = start + 1 + start[0] * sizeof(order_id),
                             .end = start + size,
                             .orders_left = start[0]};
    return true;
}

bool entry_next(entry_reader *reader, packed_order *out)
{
    if (reader->orders_left == 0 || !take_head(reader, &out->token, &out->line_count) ||
        out->line_count == 0 || out->line_count > CART_LINES_MAX)
        return false;
    for (size_t i = 0; i < out->line_count; i++) {
        uint64_t quantity;
        size_t length;
        if (!take_head(reader, &quantity, &length) || length > SKU_MAX ||
            length > (size_t)(reader->end - reader->body))
            return false;
        out->lines[i].sku = (const char *)reader->body;
        out->lines[i].sku_length = length;
        out->lines[i].quantity = (int64_t)quantity;
        reader->body += length;
    }
    memcpy(&out->id, reader->id, sizeof out->id);
    reader->id += sizeof out->id;
    reader->orders_left--;
    return true;
}

bool entry_unpack(const packed_order *packed, bool cancelled, order_record *out)
{
    order_line *lines = calloc(packed->line_count, sizeof *lines);
    if (lines == NULL)
        return false;
    for (size_t i = 0; i < packed->line_count; i++) {
        memcpy(lines[i].sku, packed->lines[i].sku, packed->lines[i].sku_length);
        lines[i].quantity = packed->lines[i].quantity;
    }
    *out = (order_record){.id = packed->id,
                          .cancelled = cancelled,
                          .token = packed->token,
                          .line_count = packed->line_count,
                          .lines = lines};
    return true;
}
