#include "service/http/target.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "service/http/limits.h"
#include "service/http/sku.h"

typedef struct {
    const char *start;
    size_t length;
} span;

static const struct {
    const char *name;
    route_query bit;
} PARAMETERS[] = {{"limit", QUERY_LIMIT}, {"after", QUERY_AFTER}, {"sku", QUERY_SKU}};

static bool is_escape(const char *text, size_t length)
{
    return length >= 3 && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
}

/* `plus` is what a '+' means: itself in a path, a space in a query. */
static bool decode(span raw, char plus, char out[HEAD_MAX], problem *refusal)
{
    *out = '\0';
    for (size_t at = 0; at < raw.length; at++) {
        char byte = raw.start[at];
        if (byte == '+') {
            byte = plus;
        } else if (byte == '%') {
            if (!is_escape(raw.start + at, raw.length - at))
                return problem_malformed(refusal, "the URL has a '%%' without two hex digits after "
                                                  "it; write a percent sign as %%25");
            const char digits[] = {raw.start[at + 1], raw.start[at + 2], '\0'};
            byte = (char)strtol(digits, NULL, 16);
            if (byte == '\0')
                return problem_malformed(refusal, "the URL holds the control character %%00");
            at += 2;
        }
        *out++ = byte;
        *out = '\0';
    }
    return true;
}

static bool path_matches(const char *pattern, span path, span *variable)
{
    const char *at = path.start, *end = path.start + path.length;
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '{') {
            *variable = (span){at, strcspn(at, "/?")};
            at += variable->length;
            pattern = strchr(pattern, '}');
        } else if (at == end || *at++ != *pattern) {
            return false;
        }
    }
    return at == end;
}

static bool find_route(const char *method, span path, target_match *match, span *variable,
                       problem *refusal)
{
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const route *each = routes; each->method != NULL; each++) {
        if (!path_matches(each->path, path, variable))
            continue;
        if (strcmp(each->method, wanted) == 0) {
            *match = (target_match){.route = each};
            return true;
        }
        size_t used = strlen(match->allow);
        snprintf(match->allow + used, sizeof match->allow - used, "%s%s", used > 0 ? ", " : "",
                 strcmp(each->method, "GET") == 0 ? "GET, HEAD" : each->method);
    }

    int shown = path.length < 200 ? (int)path.length : 200;
    if (*match->allow != '\0')
        return problem_set(refusal, PROBLEM_WRONG_METHOD, "%.*s takes %s, not %.20s", shown,
                           path.start, match->allow, method);
    return problem_set(refusal, PROBLEM_UNKNOWN_PATH, "there is no %.*s; %s", shown, path.start,
                       strncmp(path.start, "/stock/", strlen("/stock/")) == 0
                           ? "write a slash in a SKU as %2F"
                           : "/openapi.json lists the paths");
}

static bool read_variable(const route *found, span variable, operation *op, problem *refusal)
{
    const char *name = strchr(found->path, '{');
    if (name == NULL)
        return true;
    char text[HEAD_MAX];
    if (!decode(variable, '+', text, refusal))
        return false;
    if (strncmp(name, "{sku}", strlen("{sku}")) == 0)
        return sku_read(text, "the SKU in the path", op->item.sku, refusal);
    return order_id_parse(text, &op->order.id) ||
           problem_set(refusal, PROBLEM_UNKNOWN_ORDER,
                       "there is no order '%.60s'; an order's id is a UUID", text);
}

static bool read_limit(const char *text, size_t *limit, problem *refusal)
{
    *limit = strtoul(text, NULL, 10);
    if (text[strspn(text, "0123456789")] != '\0' || *limit < 1 || *limit > PAGE_SIZE_MAX)
        return problem_malformed(refusal, "'limit' takes a whole number from 1 to %d, not '%.40s'",
                                 PAGE_SIZE_MAX, text);
    return true;
}

static unsigned parameter_named(const char *name)
{
    for (size_t i = 0; i < sizeof PARAMETERS / sizeof *PARAMETERS; i++)
        if (strcmp(name, PARAMETERS[i].name) == 0)
            return PARAMETERS[i].bit;
    return 0;
}

static bool read_parameter(const route *found, span pair, unsigned *seen, operation *op,
                           problem *refusal)
{
    char text[HEAD_MAX];
    span name = {pair.start, strcspn(pair.start, "=&")};
    if (!decode(name, ' ', text, refusal))
        return false;
    unsigned parameter = parameter_named(text) & found->query;
    if (parameter == 0)
        return problem_malformed(refusal, "%s %s takes no query parameter '%.60s'", found->method,
                                 found->path, text);
    if (*seen & parameter)
        return problem_malformed(refusal, "the query parameter '%s' is repeated", text);
    *seen |= parameter;

    size_t skipped = name.length < pair.length ? name.length + 1 : pair.length;
    if (!decode((span){pair.start + skipped, pair.length - skipped}, ' ', text, refusal))
        return false;
    if (parameter == QUERY_LIMIT)
        return read_limit(text, &op->page.limit, refusal);
    if (parameter == QUERY_SKU)
        return sku_read(text, "'sku'", op->item.sku, refusal);
    return *text == '\0' || sku_read(text, "'after'", op->page.after, refusal);
}

static bool read_query(const route *found, const char *query, operation *op, problem *refusal)
{
    unsigned seen = 0;
    while (*query != '\0') {
        span pair = {query + 1, strcspn(query + 1, "&")};
        if (pair.length > 0 && !read_parameter(found, pair, &seen, op, refusal))
            return false;
        query = pair.start + pair.length;
    }
    return true;
}

/* A proxy may send the whole URL. */
static const char *skip_authority(const char *target)
{
    if (strncasecmp(target, "http://", strlen("http://")) != 0)
        return target;
    target += strlen("http://");
    return target + strcspn(target, "/?");
}

bool target_read(const char *method, const char *target, target_match *match, operation *op,
                 problem *refusal)
{
    *match = (target_match){0};
    if (strlen(target) >= HEAD_MAX)
        return problem_set(refusal, PROBLEM_HEADERS_TOO_LARGE, "the URL has %d bytes or more",
                           HEAD_MAX);
    target = skip_authority(target);
    span path = {target, strcspn(target, "?")}, variable = {0};
    if (!find_route(method, path, match, &variable, refusal))
        return false;

    const route *found = match->route;
    op->kind = found->kind;
    op->page.limit = PAGE_SIZE_DEFAULT;
    return read_variable(found, variable, op, refusal) &&
           (found->probe || read_query(found, target + path.length, op, refusal));
}
