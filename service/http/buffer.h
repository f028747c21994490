/* Growing text. Start zeroed; one thread at a time. After a failed allocation every append does
 * nothing, so check `failed` once, at the end. */
#ifndef SERVICE_HTTP_BUFFER_H
#define SERVICE_HTTP_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    char *bytes; /* from malloc and NUL-terminated; NULL until the first append */
    size_t length;
    size_t capacity;
    bool failed;
} buffer;

void buffer_add_bytes(buffer *self, const char *bytes, size_t length);

static inline void buffer_add(buffer *self, const char *text)
{
    buffer_add_bytes(self, text, strlen(text));
}

void buffer_add_format(buffer *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* In quotes, and escaped for JSON. */
void buffer_add_json_string(buffer *self, const char *text);

/* Leaves it zeroed. */
void buffer_free(buffer *self);

#endif
