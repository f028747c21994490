/* Checks on users' text. Pure; any thread may call. */
#ifndef SERVICE_HTTP_UNICODE_H
#define SERVICE_HTTP_UNICODE_H

#include <stddef.h>
#include <stdint.h>

/* How many bytes at the start are UTF-8: `length` if all are. */
size_t unicode_valid_prefix(const char *text, size_t length);

/* The first control character (C0, DEL or C1) of valid UTF-8, or -1. */
int32_t unicode_first_control(const char *text, size_t length);

/* Valid UTF-8 in composed form (NFC), from malloc; NULL without memory. */
char *unicode_compose(const char *text);

#endif
