/* The headers of an order, as lines of NAME:VALUE, under each kind of access. */
#include "tests/fuzz/http_checks.h"

#define TOKEN "s3cret"

static void check_accepted(const request *parsed, const headers *sent, access_kind kind)
{
    const char *key = parsed->op.key;
    assert(unicode_valid_prefix(key, strlen(key)) == strlen(key));
    assert((*key != '\0') == (sent->values[HEADER_IDEMPOTENCY_KEY].text != NULL));
    assert(sent->values[HEADER_CONTENT_LENGTH].text == NULL ||
           sent->values[HEADER_TRANSFER_ENCODING].text == NULL);
    const char *authorization = sent->values[HEADER_AUTHORIZATION].text;
    if (kind == ACCESS_TOKEN)
        assert(authorization != NULL && strstr(authorization, " " TOKEN) != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text;
    request_head head = {"POST", "/orders", size % 8 ? "HTTP/1.1" : "HTTP/1.0", {.size = size}};
    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        const char *name = strsep(&line, ":");
        if (line != NULL)
            headers_add(&head.headers, name, line);
    }
    for (access_kind kind = ACCESS_LOOPBACK; kind <= ACCESS_OPEN; kind++) {
        request parsed = {0};
        bool goes_on = request_read_head(&parsed, &head, &(access_policy){kind, TOKEN, "own"});
        if (goes_on && parsed.refusal.kind == PROBLEM_NONE)
            check_accepted(&parsed, &head.headers, kind);
        else
            check_refusal(&parsed);
        request_clear(&parsed);
    }
    free(text);
    return 0;
}
