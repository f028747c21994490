#include "common/flags.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    FLAGS_MAX = 48,
    LABEL_SIZE = 96,
    /* getopt's codes for our flags start above every character. */
    FIRST_CODE = 256,
    VERSION_CODE = FIRST_CODE + FLAGS_MAX
};

void flags_refuse(const flag_set *set, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", set->command);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nTry '%s --help'.\n", set->command);
    va_end(arguments);
    exit(EXIT_USAGE);
}

static void print_help(const flag_set *set)
{
    printf("Usage: %s [OPTION]...%s%s\n\n%s\n\n", set->command, set->operands ? " " : "",
           set->operands ? set->operands : "", set->about);
    for (const flag *each = set->flags; each->name != NULL; each++) {
        char label[LABEL_SIZE];
        snprintf(label, sizeof label, "--%s %s", each->name, each->value ? each->value : "");
        printf("  %-24s %s", label, each->help);
        if (each->text != NULL && *each->text != NULL)
            printf(" (%s)", *each->text);
        if (each->number != NULL && *each->number >= each->min && *each->number <= each->max)
            printf(" (%" PRId64 ")", *each->number);
        putchar('\n');
    }
    printf("  %-24s %s\n  %-24s %s\n", "--help", "show this", "--version", "show the version");
}

static void assign_number(const flag_set *set, const flag *target, const char *label,
                          const char *text)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] != '\0' || errno != 0 || number < target->min ||
        number > target->max)
        flags_refuse(set, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                     label, target->min, target->max, text);
    *target->number = number;
}

static void assign_switch(const flag_set *set, const flag *target, const char *label,
                          const char *text)
{
    *target->on = text == NULL || strcmp(text, "1") == 0 || strcasecmp(text, "true") == 0;
    if (!*target->on && strcmp(text, "0") != 0 && strcasecmp(text, "false") != 0)
        flags_refuse(set, "%s takes 1, true, 0 or false, not '%s'", label, text);
}

static void assign(const flag_set *set, const flag *target, const char *label, const char *text)
{
    if (target->text != NULL)
        *target->text = text;
    else if (target->number != NULL)
        assign_number(set, target, label, text);
    else if (target->on != NULL)
        assign_switch(set, target, label, text);
}

char *flags_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

const char *flags_token(const flag_set *set, const char *variable)
{
    char *token = getenv(variable);
    if (token == NULL || *token == '\0')
        return NULL;
    token = flags_trim(token);
    if (*token == '\0')
        flags_refuse(set, "%s holds only blanks", variable);
    for (const char *letter = token; *letter != '\0'; letter++)
        if (!isgraph((unsigned char)*letter))
            flags_refuse(set, "%s must be one word of printable ASCII", variable);
    return token;
}

static void assign_from_environment(const flag_set *set, const flag *target)
{
    char variable[LABEL_SIZE];
    snprintf(variable, sizeof variable, "%s%s", set->environment, target->name);
    for (char *letter = variable; *letter != '\0'; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    char *text = getenv(variable);
    if (text == NULL)
        return;
    /* An env file saved with CRLF, or with a stray blank, means the same as a clean one. */
    text = flags_trim(text);
    if (*text != '\0')
        assign(set, target, variable, text);
}

static _Noreturn void refuse_option(const flag_set *set, int code, const char *word)
{
    if (code == ':')
        flags_refuse(set, "%s needs a value", word);
    if (optopt >= FIRST_CODE && optopt < VERSION_CODE)
        flags_refuse(set, "--%s takes no value", set->flags[optopt - FIRST_CODE].name);
    if (optopt != 0 && optopt < FIRST_CODE)
        flags_refuse(set, "unknown option -%c", optopt);
    /* What follows "=" may be a password. */
    flags_refuse(set, "unknown option %.*s", (int)strcspn(word, "="), word);
}

int flags_parse(const flag_set *set, int argc, char **argv)
{
    struct option options[FLAGS_MAX + 3] = {{"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, VERSION_CODE}};
    int count = 0;
    for (; count < FLAGS_MAX && set->flags[count].name != NULL; count++) {
        const flag *each = &set->flags[count];
        options[count + 2] = (struct option){each->name, each->on ? no_argument : required_argument,
                                             NULL, FIRST_CODE + count};
    }

    /* Assigned only after the loop, so that --help shows the defaults and never a given secret. */
    bool given[FLAGS_MAX] = {false};
    const char *values[FLAGS_MAX] = {NULL};
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == 'h')
            print_help(set);
        else if (code == VERSION_CODE)
            printf("%.*s " STOCKLOCK_VERSION "\n", (int)strcspn(set->command, " "), set->command);
        else if (code < FIRST_CODE)
            refuse_option(set, code, argv[optind - 1]);
        if (code == 'h' || code == VERSION_CODE)
            exit(EXIT_SUCCESS);
        given[code - FIRST_CODE] = true;
        values[code - FIRST_CODE] = optarg;
    }

    for (int i = 0; i < count; i++) {
        char label[LABEL_SIZE];
        snprintf(label, sizeof label, "--%s", set->flags[i].name);
        if (given[i])
            assign(set, &set->flags[i], label, values[i]);
        else if (set->environment != NULL && !set->flags[i].not_from_environment)
            assign_from_environment(set, &set->flags[i]);
    }
    if (set->operands == NULL && optind < argc)
        flags_refuse(set, "takes options only; each value needs its --name before it");
    return optind;
}
