#include "service/shop.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <uuid/uuid.h>

#include "common/clock.h"

enum {
    TIME_BYTES = 8,
    RANDOM_BYTES = 8,
    /* getrandom() always fills a request of this size. */
    POOL_BYTES = 256,
    TICKS_PER_MS = 4096
};

static void take_random(unsigned char out[RANDOM_BYTES])
{
    static _Thread_local unsigned char pool[POOL_BYTES];
    static _Thread_local size_t left;
    while (left == 0)
        left = getrandom(pool, sizeof pool, 0) == POOL_BYTES ? POOL_BYTES : 0;
    left -= RANDOM_BYTES;
    memcpy(out, pool + left, RANDOM_BYTES);
}

/* RFC 9562, with the fraction of the millisecond in the twelve bits after the version. */
order_id order_id_make(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t ms = (uint64_t)(now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS);
    uint64_t ticks = (uint64_t)(now.tv_nsec % NS_PER_MS * TICKS_PER_MS / NS_PER_MS);
    uint64_t head = ms << 16 | 0x7000 | ticks;

    order_id id;
    for (int i = 0; i < TIME_BYTES; i++)
        id.bytes[i] = (unsigned char)(head >> (56 - 8 * i));
    take_random(id.bytes + TIME_BYTES);
    id.bytes[TIME_BYTES] = (id.bytes[TIME_BYTES] & 0x3f) | 0x80;
    return id;
}

void order_id_format(const order_id *id, char text[ORDER_ID_TEXT_SIZE])
{
    uuid_unparse_lower(id->bytes, text);
}

bool order_id_parse(const char *text, order_id *out)
{
    return uuid_parse(text, out->bytes) == 0;
}
