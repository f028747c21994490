/* The things a shop keeps, and their limits. Plain values, shared by every layer. */
#ifndef SERVICE_SHOP_H
#define SERVICE_SHOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SKU_MAX 128
#define IDEMPOTENCY_KEY_MAX 255
#define CART_LINES_MAX 100
#define PAGE_SIZE_MAX 1000
#define ORDER_ID_TEXT_SIZE 37

/* The most in one line, PUT or adjustment, and the most that an item can ever have been supplied.
 * Sums therefore stay exact in a double, which is what JSON readers and Lua count with. */
#define QUANTITY_MAX INT64_C(1000000000000)
#define SUPPLIED_MAX INT64_C(900000000000000)

/* A version 7 UUID: ids sort by the time they were made, so a store appends them. */
typedef struct {
    unsigned char bytes[16];
} order_id;

typedef struct {
    char sku[SKU_MAX + 1];
    int64_t quantity;
} order_line;

typedef struct {
    order_id id;
    bool cancelled;
    uint64_t token; /* of the hold on its first line; 0 if the mode has no tokens */
    size_t line_count;
    order_line *lines; /* from malloc, each SKU once; whoever holds the record frees it */
} order_record;

typedef struct {
    char sku[SKU_MAX + 1];
    int64_t available;
    int64_t sold;
    int64_t supplied;
    uint64_t version; /* raised by every change; 0 if there is no such item */
} stock_row;

/* Any thread may call these. */
order_id order_id_make(void);
void order_id_format(const order_id *id, char text[ORDER_ID_TEXT_SIZE]);
bool order_id_parse(const char *text, order_id *out);

#endif
