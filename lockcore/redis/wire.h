/* Commands as the bytes that Redis reads. hiredis's formatter would allocate for each command. */
#ifndef LOCKCORE_REDIS_WIRE_H
#define LOCKCORE_REDIS_WIRE_H

#include "lockcore/redis/redis.h"

/* Zeroed means empty. Once memory has run out, `failed` is set and the content is useless. */
typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} redis_wire;

void redis_wire_bytes(redis_wire *wire, const char *data, size_t size);

/* Starts a command of `word_count` words. */
void redis_wire_command(redis_wire *wire, size_t word_count);
void redis_wire_words(redis_wire *wire, const redis_arg *words, size_t count);

/* Empties it, and keeps its memory if that is `keep` bytes at most. */
void redis_wire_clear(redis_wire *wire, size_t keep);

#endif
