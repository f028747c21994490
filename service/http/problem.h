/* Why a request was refused (RFC 9457). A plain value; any thread may call. */
#ifndef SERVICE_HTTP_PROBLEM_H
#define SERVICE_HTTP_PROBLEM_H

#include <stdbool.h>

typedef enum {
    PROBLEM_NONE,
    PROBLEM_MALFORMED,
    PROBLEM_UNAUTHORIZED,
    PROBLEM_FOREIGN_ORIGIN,
    PROBLEM_UNKNOWN_PATH,
    PROBLEM_UNKNOWN_ITEM,
    PROBLEM_UNKNOWN_ORDER,
    PROBLEM_WRONG_METHOD,
    PROBLEM_TOO_SLOW,
    PROBLEM_OUT_OF_STOCK,
    PROBLEM_TOO_MUCH_STOCK,
    PROBLEM_TOO_LARGE,
    PROBLEM_KEY_REUSED,
    PROBLEM_HEADERS_TOO_LARGE,
    PROBLEM_OVERLOADED,
    PROBLEM_LOCK_UNAVAILABLE,
    PROBLEM_STORE_UNAVAILABLE,
    PROBLEM_OUTCOME_UNKNOWN,
    PROBLEM_COUNT
} problem_kind;

typedef struct {
    problem_kind kind;
    char detail[448]; /* valid UTF-8 */
} problem;

typedef struct {
    unsigned status;
    const char *type;
    const char *title;
} problem_type;

const problem_type *problem_type_of(problem_kind kind);

/* Always false, so that a parser can `return problem_set(...)`. Bytes that are not UTF-8, such as
 * a character cut by "%.40s", become '?'. */
bool problem_set(problem *self, problem_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define problem_malformed(self, ...) problem_set(self, PROBLEM_MALFORMED, __VA_ARGS__)

bool problem_no_memory(problem *self);

#endif
