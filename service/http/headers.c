#include "service/http/headers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "service/http/limits.h"
#include "service/http/unicode.h"

static const char *const NAMES[HEADER_COUNT] = {
    [HEADER_HOST] = "Host",
    [HEADER_CONTENT_LENGTH] = "Content-Length",
    [HEADER_TRANSFER_ENCODING] = "Transfer-Encoding",
    [HEADER_EXPECT] = "Expect",
    [HEADER_AUTHORIZATION] = "Authorization",
    [HEADER_ORIGIN] = "Origin",
    [HEADER_FETCH_SITE] = "Sec-Fetch-Site",
    [HEADER_IDEMPOTENCY_KEY] = "Idempotency-Key",
};

static bool is_one_word(const char *name)
{
    const char *at = name;
    while (isgraph((unsigned char)*at))
        at++;
    return at > name && *at == '\0';
}

static header_value trim(const char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isblank((unsigned char)text[length - 1]))
        length--;
    return (header_value){text, length};
}

void headers_add(headers *self, const char *name, const char *value)
{
    if (!is_one_word(name))
        self->bad_name = name;
    for (int i = 0; i < HEADER_COUNT; i++) {
        if (strcasecmp(name, NAMES[i]) != 0)
            continue;
        if (self->values[i].text != NULL)
            self->repeated = NAMES[i];
        self->values[i] = trim(value);
        return;
    }
}

bool header_is(header_value value, const char *text)
{
    return value.text != NULL && value.length == strlen(text) &&
           strncasecmp(value.text, text, value.length) == 0;
}

static bool check_framing(const headers *self, bool is_http_1_0, uint64_t *body_length,
                          problem *refusal)
{
    header_value length = self->values[HEADER_CONTENT_LENGTH];
    header_value coding = self->values[HEADER_TRANSFER_ENCODING];
    if (coding.text != NULL && length.text != NULL)
        return problem_malformed(refusal, "send Content-Length or Transfer-Encoding, not both");
    /* Untrimmed: with a blank after it, libmicrohttpd would not read chunks. */
    if (coding.text != NULL && (is_http_1_0 || strcasecmp(coding.text, "chunked") != 0))
        return problem_malformed(refusal, "the only Transfer-Encoding is 'chunked', in HTTP/1.1");
    if (length.text == NULL)
        return true;
    if (length.length == 0 || strspn(length.text, "0123456789") != length.length)
        return problem_malformed(refusal, "Content-Length is not a number");
    *body_length = strtoull(length.text, NULL, 10);
    return true;
}

bool headers_check(const headers *self, const char *version, uint64_t *body_length,
                   problem *refusal)
{
    *body_length = 0;
    bool is_http_1_0 = strcmp(version, "HTTP/1.0") == 0;
    if (self->size > HEAD_MAX)
        return problem_set(refusal, PROBLEM_HEADERS_TOO_LARGE,
                           "the URL and headers have %zu bytes; the limit is %d", self->size,
                           HEAD_MAX);
    if (self->crowded)
        return problem_set(refusal, PROBLEM_HEADERS_TOO_LARGE,
                           "there are too many headers, or the cookies are too large");
    if (self->folded)
        return problem_malformed(refusal, "a header is folded over two lines");
    if (self->cut_short)
        return problem_malformed(refusal, "the request line or a header holds a NUL byte");
    if (self->bad_name != NULL)
        return problem_malformed(refusal, "'%.60s' is not a header name", self->bad_name);
    if (self->repeated != NULL)
        return problem_malformed(refusal, "the header %s is repeated", self->repeated);
    if (self->values[HEADER_HOST].text == NULL && !is_http_1_0)
        return problem_malformed(refusal, "the header Host is missing");
    return check_framing(self, is_http_1_0, body_length, refusal);
}

bool headers_read_key(const headers *self, char key[IDEMPOTENCY_KEY_MAX + 1], problem *refusal)
{
    header_value value = self->values[HEADER_IDEMPOTENCY_KEY];
    *key = '\0';
    if (value.text == NULL)
        return true;

    bool quoted = *value.text == '"';
    const char *at = value.text + quoted, *end = value.text + value.length;
    size_t length = 0;
    for (; at < end && !(quoted && *at == '"'); at++) {
        if (quoted && *at == '\\' && (at[1] == '"' || at[1] == '\\'))
            at++;
        if (length == IDEMPOTENCY_KEY_MAX)
            return problem_malformed(refusal, "Idempotency-Key is longer than %d bytes",
                                     IDEMPOTENCY_KEY_MAX);
        key[length++] = *at;
        key[length] = '\0';
    }
    if (quoted && at + 1 != end)
        return problem_malformed(refusal, "Idempotency-Key must end at its closing quote");
    /* Most likely an unset variable: taken as no key, a retry would order twice. */
    if (length == 0)
        return problem_malformed(refusal, "Idempotency-Key is empty");
    if (unicode_valid_prefix(key, length) < length || unicode_first_control(key, length) >= 0)
        return problem_malformed(refusal,
                                 "Idempotency-Key must be UTF-8 without control characters");
    return true;
}
