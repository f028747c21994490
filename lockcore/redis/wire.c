#include "lockcore/redis/wire.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_CAPACITY = 256,
    FRAME_SIZE = REDIS_DIGITS + 5 /* a sign, a length and two line ends */
};

redis_arg redis_number(char digits[REDIS_DIGITS], int64_t number)
{
    char *end = digits + REDIS_DIGITS - 1, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    *end = '\0';
    do {
        *--start = (char)('0' + rest % 10);
    } while ((rest /= 10) != 0);
    if (number < 0)
        *--start = '-';
    return (redis_arg){start, (size_t)(end - start)};
}

void redis_script_init(redis_script *script, const char *source)
{
    script->source = redis_text(source);
    unsigned char digest[SHA_DIGEST_LENGTH] = {0};
    SHA1((const unsigned char *)source, script->source.size, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(script->sha + 2 * i, 3, "%02x", digest[i]);
}

static bool make_room(redis_wire *wire, size_t size)
{
    if (wire->capacity - wire->size >= size)
        return true;
    size_t capacity = wire->size + size + wire->capacity / 2 + SMALLEST_CAPACITY;
    char *data = realloc(wire->data, capacity);
    if (data == NULL) {
        wire->failed = true;
        return false;
    }
    wire->data = data;
    wire->capacity = capacity;
    return true;
}

static void put(redis_wire *wire, const char *data, size_t size)
{
    if (size > 0)
        memcpy(wire->data + wire->size, data, size);
    wire->size += size;
}

static void put_length(redis_wire *wire, char sign, size_t length)
{
    char digits[REDIS_DIGITS];
    redis_arg number = redis_number(digits, (int64_t)length);
    put(wire, &sign, 1);
    put(wire, number.data, number.size);
    put(wire, "\r\n", 2);
}

void redis_wire_bytes(redis_wire *wire, const char *data, size_t size)
{
    if (make_room(wire, size))
        put(wire, data, size);
}

void redis_wire_command(redis_wire *wire, size_t word_count)
{
    if (make_room(wire, FRAME_SIZE))
        put_length(wire, '*', word_count);
}

void redis_wire_words(redis_wire *wire, const redis_arg *words, size_t count)
{
    for (size_t i = 0; i < count && make_room(wire, FRAME_SIZE + words[i].size); i++) {
        put_length(wire, '$', words[i].size);
        put(wire, words[i].data, words[i].size);
        put(wire, "\r\n", 2);
    }
}

void redis_wire_clear(redis_wire *wire, size_t keep)
{
    if (wire->capacity > keep) {
        free(wire->data);
        *wire = (redis_wire){0};
    }
    wire->size = 0;
    wire->failed = false;
}
