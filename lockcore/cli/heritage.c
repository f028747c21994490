#include "lockcore/cli/heritage.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lockcore/cli/cli.h"

#define HOLDS CLI_ENVIRONMENT "HOLDS="

enum {
    OWN_VARIABLES = 4, /* they come first in an environment made here, and are from malloc */
    ENTRY_SIZE = 2 * LOCKCORE_NAME_MAX + sizeof "=18446744073709551615 "
};

static const char *enclosing_holds(char *const *environment)
{
    for (; *environment != NULL; environment++)
        if (strncmp(*environment, HOLDS, strlen(HOLDS)) == 0)
            return *environment + strlen(HOLDS);
    return "";
}

/* Without a token, only the start that all entries for the name share. */
static void format_entry(char entry[ENTRY_SIZE], const char *name, uint64_t token)
{
    for (; *name != '\0'; name++)
        entry += sprintf(entry, "%02x", (unsigned char)*name);
    sprintf(entry, token == 0 ? "=" : "=%" PRIu64 " ", token);
}

bool cli_heritage_claims(char *const *environment, const char *name, uint64_t token)
{
    char entry[ENTRY_SIZE];
    format_entry(entry, name, token);
    const char *holds = enclosing_holds(environment);
    for (const char *found = holds; (found = strstr(found, entry)) != NULL; found++)
        if (found == holds || found[-1] == ' ')
            return true;
    return false;
}

__attribute__((format(printf, 1, 2))) static char *variable(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

static bool is_replaced(const char *inherited, char *const *own)
{
    for (int i = 0; i < OWN_VARIABLES; i++)
        if (strncmp(inherited, own[i], strcspn(own[i], "=") + 1) == 0)
            return true;
    return false;
}

char **cli_heritage_pass_on(char *const *environment, const cli_heritage *heritage)
{
    size_t inherited = 0;
    while (environment[inherited] != NULL)
        inherited++;
    char **made = calloc(OWN_VARIABLES + inherited + 1, sizeof *made);
    if (made == NULL)
        return NULL;

    char entry[ENTRY_SIZE];
    format_entry(entry, heritage->name, heritage->token);
    made[0] = variable(HOLDS "%s%s", entry, enclosing_holds(environment));
    made[1] = variable(CLI_ENVIRONMENT "TOKEN=%" PRIu64, heritage->token);
    made[2] = variable(CLI_ENVIRONMENT "REDIS=%s", heritage->url);
    made[3] = variable(CLI_ENVIRONMENT "CA_FILE=%s", heritage->ca_file ? heritage->ca_file : "");
    if (made[0] == NULL || made[1] == NULL || made[2] == NULL || made[3] == NULL) {
        cli_heritage_free(made);
        return NULL;
    }
    size_t count = OWN_VARIABLES;
    for (size_t i = 0; i < inherited; i++)
        if (!is_replaced(environment[i], made))
            made[count++] = environment[i];
    return made;
}

void cli_heritage_free(char **made)
{
    for (int i = 0; made != NULL && i < OWN_VARIABLES; i++)
        free(made[i]);
    free(made);
}
