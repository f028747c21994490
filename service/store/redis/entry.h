/* A ledger entry: a few orders packed into one Redis value, so that an audit reads many at a time
 * and a look-up reads little. Numbers are big-endian. No I/O; any thread may call.
 *
 *   entry: order count (1 byte), each order's id (16), each order's body
 *   body:  token (8), line count (1), and for each line: quantity (8), SKU length (1), SKU
 *
 * The ids come first so that the scripts can index them without reading the rest. */
#ifndef SERVICE_STORE_REDIS_ENTRY_H
#define SERVICE_STORE_REDIS_ENTRY_H

#include "service/store/store.h"

#define ENTRY_ORDERS_MAX 32

/* The most bytes that an order can add to the entries. */
size_t entry_room_for(const order_record *order);

/* Packs as many of `orders` as suit one entry, at least one. Returns how many. */
size_t entry_pack(const order_entry *orders, size_t count, unsigned char *out, size_t *size);

typedef struct {
    const unsigned char *id, *body, *end;
    size_t orders_left;
} entry_reader;

/* Valid as long as the entry's bytes are. */
typedef struct {
    order_id id;
    uint64_t token;
    size_t line_count;
    struct {
        const char *sku;
        size_t sku_length;
        int64_t quantity;
    } lines[CART_LINES_MAX];
} packed_order;

/* Both return false for bytes that entry_pack cannot have made; entry_next also at the end. */
bool entry_open(entry_reader *reader, const void *bytes, size_t size);
bool entry_next(entry_reader *reader, packed_order *out);

/* The caller frees out->lines. False if memory ran out. */
bool entry_unpack(const packed_order *packed, bool cancelled, order_record *out);

#endif
