#include "service/http/problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "service/http/unicode.h"

static const problem_type TYPES[PROBLEM_COUNT] = {
    [PROBLEM_MALFORMED] = {400, "/problems/malformed", "Malformed request"},
    [PROBLEM_UNAUTHORIZED] = {401, "/problems/unauthorized", "Token needed"},
    [PROBLEM_FOREIGN_ORIGIN] = {403, "/problems/foreign-origin", "Request from a foreign site"},
    [PROBLEM_UNKNOWN_PATH] = {404, "/problems/unknown-path", "No such path"},
    [PROBLEM_UNKNOWN_ITEM] = {404, "/problems/unknown-item", "No such item"},
    [PROBLEM_UNKNOWN_ORDER] = {404, "/problems/unknown-order", "No such order"},
    [PROBLEM_WRONG_METHOD] = {405, "/problems/wrong-method", "Method not allowed"},
    [PROBLEM_TOO_SLOW] = {408, "/problems/too-slow", "Request too slow"},
    [PROBLEM_OUT_OF_STOCK] = {409, "/problems/out-of-stock", "Not enough stock"},
    [PROBLEM_TOO_MUCH_STOCK] = {409, "/problems/too-much-stock", "Too much stock"},
    [PROBLEM_TOO_LARGE] = {413, "/problems/too-large", "Request too large"},
    [PROBLEM_KEY_REUSED] = {422, "/problems/key-reused", "Idempotency key reused"},
    [PROBLEM_HEADERS_TOO_LARGE] = {431, "/problems/headers-too-large", "Headers too large"},
    [PROBLEM_OVERLOADED] = {503, "/problems/overloaded", "Overloaded"},
    [PROBLEM_LOCK_UNAVAILABLE] = {503, "/problems/lock-unavailable", "Lock unavailable"},
    [PROBLEM_STORE_UNAVAILABLE] = {503, "/problems/store-unavailable", "Store unavailable"},
    [PROBLEM_OUTCOME_UNKNOWN] = {504, "/problems/outcome-unknown", "Outcome unknown"},
};

const problem_type *problem_type_of(problem_kind kind)
{
    return &TYPES[kind];
}

bool problem_set(problem *self, problem_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->detail, sizeof self->detail, format, arguments);
    va_end(arguments);
    self->kind = kind;

    size_t length = strlen(self->detail);
    for (size_t at = 0; (at += unicode_valid_prefix(self->detail + at, length - at)) < length;)
        self->detail[at] = '?';
    return false;
}

bool problem_no_memory(problem *self)
{
    return problem_set(self, PROBLEM_OVERLOADED, "the instance is out of memory");
}
