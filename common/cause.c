#include "common/cause.h"

#include <stdarg.h>
#include <stdio.h>

void cause_set(cause *why, const char *format, ...)
{
    if (why == NULL)
        return;
    cause fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *why = fresh;
}
