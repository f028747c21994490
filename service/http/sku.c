#include "service/http/sku.h"

#include <stdlib.h>
#include <string.h>

#include "service/http/unicode.h"

/* Composing shrinks text to a third at most, and takes quadratic time on a long run of accents. */
#define UNCOMPOSED_MAX (4 * SKU_MAX)

static bool is_ascii(const char *text)
{
    for (; *text != '\0'; text++)
        if ((unsigned char)*text >= 0x80)
            return false;
    return true;
}

static bool copy(const char *text, const char *label, char sku[SKU_MAX + 1], problem *refusal)
{
    size_t length = strlen(text);
    if (length > SKU_MAX)
        return problem_malformed(refusal, "%s has %zu bytes; the limit is %d", label, length,
                                 SKU_MAX);
    memcpy(sku, text, length + 1);
    return true;
}

bool sku_read(const char *text, const char *label, char sku[SKU_MAX + 1], problem *refusal)
{
    size_t length = strlen(text);
    if (length == 0)
        return problem_malformed(refusal, "%s is empty", label);
    if (unicode_valid_prefix(text, length) < length)
        return problem_malformed(refusal, "%s is not UTF-8", label);
    int32_t control = unicode_first_control(text, length);
    if (control >= 0)
        return problem_malformed(refusal, "%s holds the control character U+%04X", label,
                                 (unsigned)control);
    if (is_ascii(text) || length > UNCOMPOSED_MAX)
        return copy(text, label, sku, refusal);

    char *composed = unicode_compose(text);
    if (composed == NULL)
        return problem_no_memory(refusal);
    bool fits = copy(composed, label, sku, refusal);
    free(composed);
    return fits;
}
