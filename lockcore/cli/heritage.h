/* What a run hands down to its command, and through it to the runs nested inside. No I/O.
 *
 * LOCKCORE_HOLDS lists the holds of all enclosing runs, innermost first, as "NAME=TOKEN" with the
 * name in hexadecimal and a blank after each. It is only a claim: Redis has to confirm it. */
#ifndef LOCKCORE_CLI_HERITAGE_H
#define LOCKCORE_CLI_HERITAGE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    uint64_t token;
    const char *url;
    const char *ca_file; /* may be NULL */
} cli_heritage;

/* The command's environment: `environment` with the heritage in it. It points into `environment`;
 * end it with cli_heritage_free(). NULL if memory ran out. */
char **cli_heritage_pass_on(char *const *environment, const cli_heritage *heritage);
void cli_heritage_free(char **made);

/* Whether an enclosing run claims `name` with `token`; with a token of 0, with any token. */
bool cli_heritage_claims(char *const *environment, const char *name, uint64_t token);

#endif
