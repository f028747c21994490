#include "service/http/json_check.h"

#include <ctype.h>
#include <float.h>
#include <string.h>

#include "service/http/limits.h"
#include "service/http/unicode.h"

#define DIGITS "0123456789"

static bool check_escape(const char *escape, problem *refusal)
{
    if (escape[1] != 'u')
        return true;
    for (int i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)escape[i]))
            return problem_malformed(refusal, "the body has a \\u without four hex digits");
    if (strncmp(escape, "\\u0000", strlen("\\u0000")) == 0)
        return problem_malformed(refusal, "the body holds the control character U+0000");
    return true;
}

/* These two take the start of their token, and leave *cursor behind it. */
static bool check_string(const char **cursor, problem *refusal)
{
    const char *at = *cursor + 1;
    for (; *at != '"' && *at != '\0'; at++) {
        if (*at != '\\' || at[1] == '\0')
            continue;
        if (!check_escape(at++, refusal))
            return false;
    }
    *cursor = *at == '"' ? at + 1 : at;
    return true;
}

static bool check_number(const char **cursor, problem *refusal)
{
    const char *start = *cursor;
    size_t length = strspn(start, DIGITS ".eE+-");
    int shown = length < 40 ? (int)length : 40;
    *cursor += length;

    const char *whole = start + (*start == '-');
    size_t whole_digits = strspn(whole, DIGITS);
    const char *rest = whole + whole_digits;
    bool has_point = *rest == '.';
    size_t fraction_digits = has_point ? strspn(rest + 1, DIGITS) : 0;
    if (*whole == '0' && whole_digits > 1)
        return problem_malformed(refusal, "the number %.*s has a leading zero", shown, start);
    if (whole_digits == 0 || (has_point && fraction_digits == 0))
        return problem_malformed(refusal, "%.*s is not a JSON number", shown, start);
    /* A long integer fails its member's range; anything else long could round to a whole number. */
    if (rest == *cursor)
        return true;

    const char *exponent = rest + has_point + fraction_digits;
    size_t exponent_digits = strspn(exponent + strspn(exponent, "eE+-"), DIGITS);
    if (whole_digits + fraction_digits > DBL_DIG || exponent_digits > 2)
        return problem_malformed(refusal, "the number %.*s has too many digits to be read exactly",
                                 shown, start);
    return true;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* What people type outside strings and JSON does not allow; cJSON would only give a position. */
static const char *slip_at(const char *at)
{
    if (*at == ',') {
        char next = at[1 + strspn(at + 1, JSON_BLANKS)];
        return next == '}' || next == ']' ? "a comma stands before a closing bracket" : NULL;
    }
    if (*at == '\'')
        return "it has single quotes, where JSON takes double ones";
    if (starts_with(at, "“") || starts_with(at, "”"))
        return "it has curly quotes, where JSON takes straight ones";
    if (starts_with(at, "//") || starts_with(at, "/*"))
        return "it has a comment";
    if (*at == '{' && isalpha((unsigned char)at[1 + strspn(at + 1, JSON_BLANKS)]))
        return "a name lacks its double quotes, which a shell may have removed";
    return NULL;
}

bool json_check(const char *text, size_t length, problem *refusal)
{
    size_t valid = unicode_valid_prefix(text, strlen(text));
    if (valid < length)
        return problem_malformed(refusal, "the body is not UTF-8 text: byte %zu is 0x%02X",
                                 valid + 1, (unsigned char)text[valid]);

    int depth = 0;
    for (const char *at = text; *at != '\0';) {
        if (*at == '"') {
            if (!check_string(&at, refusal))
                return false;
        } else if (*at == '-' || isdigit((unsigned char)*at)) {
            if (!check_number(&at, refusal))
                return false;
        } else {
            const char *slip = slip_at(at);
            if (slip != NULL)
                return problem_malformed(refusal, "the body is not JSON: %s", slip);
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
            if (depth > NESTING_MAX)
                return problem_malformed(refusal, "the body nests deeper than %d levels",
                                         NESTING_MAX);
            at++;
        }
    }
    return true;
}
