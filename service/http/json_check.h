/* Refuses the JSON that cJSON would accept and misread: it cuts a string at \u0000 or a bad escape,
 * passes bytes that are not UTF-8, and rounds numbers. Names the commonest typing slips too; the
 * rest of the grammar is left to cJSON. Pure. */
#ifndef SERVICE_HTTP_JSON_CHECK_H
#define SERVICE_HTTP_JSON_CHECK_H

#include <stddef.h>

#include "service/http/problem.h"

#define JSON_BLANKS " \t\r\n"

/* text[length] must be NUL. */
bool json_check(const char *text, size_t length, problem *refusal);

#endif
