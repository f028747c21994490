/* What the director must know of each --lock to stage it: how the lock is built, never how it is
 * expected to fare. Static data. */
#ifndef LOADTEST_MATRIX_MODES_H
#define LOADTEST_MATRIX_MODES_H

#include <stdbool.h>

/* In order of reach. */
typedef enum {
    KEPT_NOWHERE,
    KEPT_IN_PROCESS,
    KEPT_IN_PLAIN_KEY,
    KEPT_BY_LOCKCORE
} lock_keeping;

typedef struct {
    const char *name;
    const char *about;
    lock_keeping kept;
    bool release_has_gap; /* its release is two commands */
    bool has_watchdog;
    bool safe; /* a failure breaks the project's promise */
} matrix_mode;

enum {
    MATRIX_MODES = 10
};

extern const matrix_mode matrix_modes[MATRIX_MODES];

#endif
