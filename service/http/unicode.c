#include "service/http/unicode.h"

#include <utf8proc.h>

/* The size of the first character; negative if it is not UTF-8. */
static utf8proc_ssize_t decode(const char *text, size_t length, int32_t *character)
{
    *character = (unsigned char)*text;
    if (*character < 0x80)
        return 1;
    return utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, character);
}

size_t unicode_valid_prefix(const char *text, size_t length)
{
    size_t at = 0;
    int32_t character;
    for (utf8proc_ssize_t size; at < length; at += (size_t)size)
        if ((size = decode(text + at, length - at, &character)) < 0)
            break;
    return at;
}

int32_t unicode_first_control(const char *text, size_t length)
{
    int32_t character;
    for (size_t at = 0; at < length;) {
        at += (size_t)decode(text + at, length - at, &character);
        if (character < 0x20 || (character >= 0x7f && character < 0xa0))
            return character;
    }
    return -1;
}

char *unicode_compose(const char *text)
{
    return (char *)utf8proc_NFC((const utf8proc_uint8_t *)text);
}
