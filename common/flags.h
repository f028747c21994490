/* Command-line flags from a table, which also makes --help. For main threads; not for libraries. */
#ifndef COMMON_FLAGS_H
#define COMMON_FLAGS_H

#include <stdbool.h>
#include <stdint.h>

/* Set one of `text`, `number` and `on`. What it points to is the default, which --help shows
 * unless it is NULL or outside min..max. Texts point into argv or the environment. */
typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* the value's name in --help, such as "URL" */
    const char *help;
    const char **text;
    int64_t *number;
    int64_t min, max;
    bool *on;
    bool not_from_environment;
} flag;

typedef struct {
    const char *command;  /* "stocklock compare" */
    const char *operands; /* "URL...", or NULL if it takes none */
    const char *about;    /* a paragraph for --help */
    const char
        *environment;  /* with "STOCKLOCK_", STOCKLOCK_WAIT_MS stands for --wait-ms; or NULL */
    const flag *flags; /* ends with an entry whose name is NULL */
} flag_set;

enum {
    EXIT_USAGE = 2
};

/* Fills the table's targets and returns the index of the first operand; operands are moved behind
 * the flags, and "--" ends the flags. Exits with 0 after --help or --version, and with EXIT_USAGE
 * after a message that names the bad flag. */
int flags_parse(const flag_set *set, int argc, char **argv);

/* Drops the blanks and line ends around `text`, in place, and returns its new start. */
char *flags_trim(char *text);

/* The bearer token in an environment variable, trimmed; NULL if it is unset or empty. Refuses one
 * that a header could not carry. */
const char *flags_token(const flag_set *set, const char *variable);

/* Prints "COMMAND: message" and where to find help, then exits with EXIT_USAGE. */
_Noreturn void flags_refuse(const flag_set *set, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
