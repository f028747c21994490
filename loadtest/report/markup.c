#include "loadtest/report/markup.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void escape(FILE *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("<>&\"'", *text) != NULL)
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

void markup(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at != '\0'; at++) {
        if (*at != '%' || *++at == '%') {
            fputc(*at, out);
        } else if (*at == 's') {
            escape(out, va_arg(arguments, const char *));
        } else if (*at == 'd') {
            fprintf(out, "%d", va_arg(arguments, int));
        } else if (strncmp(at, "lld", 3) == 0) {
            fprintf(out, "%lld", va_arg(arguments, long long));
            at += 2;
        } else if (at[0] == '.' && at[1] != '\0' && at[2] == 'f') {
            fprintf(out, "%.*f", at[1] - '0', va_arg(arguments, double));
            at += 2;
        } else {
            abort();
        }
    }
    va_end(arguments);
}
