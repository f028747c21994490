#include "service/http/buffer.h"

#include <cJSON.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Holds the usual request or reply, so that it is the only allocation. */
#define FIRST_CAPACITY 512

/* Makes room for `wanted` more bytes and a NUL. */
static bool reserve(buffer *self, size_t wanted)
{
    size_t capacity = self->capacity > 0 ? self->capacity : FIRST_CAPACITY;
    while (capacity <= self->length + wanted)
        capacity *= 2;
    if (!self->failed && capacity > self->capacity) {
        char *grown = realloc(self->bytes, capacity);
        self->failed = grown == NULL;
        if (grown != NULL) {
            self->bytes = grown;
            self->capacity = capacity;
        }
    }
    return !self->failed;
}

void buffer_add_bytes(buffer *self, const char *bytes, size_t length)
{
    if (!reserve(self, length))
        return;
    memcpy(self->bytes + self->length, bytes, length);
    self->length += length;
    self->bytes[self->length] = '\0';
}

void buffer_add_format(buffer *self, const char *format, ...)
{
    for (size_t wanted = 0; reserve(self, wanted);) {
        size_t room = self->capacity - self->length;
        va_list arguments;
        va_start(arguments, format);
        wanted = (size_t)vsnprintf(self->bytes + self->length, room, format, arguments);
        va_end(arguments);
        if (wanted < room) {
            self->length += wanted;
            return;
        }
    }
}

void buffer_add_json_string(buffer *self, const char *text)
{
    /* Six bytes for the longest escape; the rest for the quotes and the slack that cJSON wants. */
    size_t most = 6 * strlen(text) + 8;
    if (!reserve(self, most))
        return;
    char *end = self->bytes + self->length;
    cJSON *string = cJSON_CreateStringReference(text);
    if (string != NULL && cJSON_PrintPreallocated(string, end, (int)most, false))
        self->length += strlen(end);
    else
        self->failed = true;
    cJSON_Delete(string);
}

void buffer_free(buffer *self)
{
    free(self->bytes);
    *self = (buffer){0};
}
