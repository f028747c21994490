#include "service/http/body.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "service/http/json_check.h"
#include "service/http/sku.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum {
    MEMBERS_MAX = 3
};

/* An object that the API takes. */
typedef struct {
    const char *members[MEMBERS_MAX + 1];
    const char *example;
} shape;

/* Positions in the shapes of an order and a line. */
enum {
    SKU,
    QUANTITY,
    ITEMS
};

static const shape ORDER = {{"sku", "quantity", "items"}, "{\"sku\":\"widget\",\"quantity\":2}"};
static const shape LINE = {{"sku", "quantity"}, "{\"sku\":\"widget\",\"quantity\":2}"};
static const shape STOCK = {{"quantity"}, "{\"quantity\":100}"};
static const shape ADJUSTMENT = {{"delta"}, "{\"delta\":-3}"};
static const shape NOTHING = {{NULL}, "{}"};

static const shape *shape_of(operation_kind kind)
{
    switch (kind) {
    case OPERATION_ORDER:
        return &ORDER;
    case OPERATION_SET_STOCK:
        return &STOCK;
    case OPERATION_ADJUST:
        return &ADJUSTMENT;
    default:
        return &NOTHING;
    }
}

static bool find_members(const cJSON *object, const shape *expected, const cJSON **found,
                         problem *refusal)
{
    if (!cJSON_IsObject(object))
        return problem_malformed(refusal, "expected a JSON object such as %s", expected->example);
    const cJSON *member;
    cJSON_ArrayForEach (member, object) {
        size_t i = 0;
        while (expected->members[i] != NULL && strcmp(expected->members[i], member->string) != 0)
            i++;
        if (expected->members[i] == NULL)
            return problem_malformed(refusal, "unknown member '%.60s'; expected an object like %s",
                                     member->string, expected->example);
        if (found[i] != NULL)
            return problem_malformed(refusal, "the member '%s' is repeated", member->string);
        found[i] = member;
    }
    return true;
}

static bool read_count(const cJSON *value, const char *name, int64_t least, int64_t *out,
                       problem *refusal)
{
    if (value == NULL)
        return problem_malformed(refusal, "the member '%s' is missing", name);
    if (cJSON_IsString(value))
        return problem_malformed(refusal, "'%s' must be a number, without quotes", name);
    double number = value->valuedouble;
    if (!cJSON_IsNumber(value) || number < (double)least || number > (double)QUANTITY_MAX ||
        number != (double)(int64_t)number)
        return problem_malformed(refusal,
                                 "'%s' must be a whole number from %" PRId64 " to %" PRId64, name,
                                 least, QUANTITY_MAX);
    *out = (int64_t)number;
    return true;
}

static bool read_line(const cJSON *const *members, order_line *line, problem *refusal)
{
    if (members[SKU] == NULL)
        return problem_malformed(refusal, "the member 'sku' is missing");
    if (!cJSON_IsString(members[SKU]))
        return problem_malformed(refusal, "'sku' must be a string, in double quotes");
    line->quantity = 1;
    return sku_read(members[SKU]->valuestring, "'sku'", line->sku, refusal) &&
           (members[QUANTITY] == NULL ||
            read_count(members[QUANTITY], "quantity", 1, &line->quantity, refusal));
}

static bool make_lines(order_record *order, size_t count, problem *refusal)
{
    order->lines = calloc(count, sizeof *order->lines);
    if (order->lines == NULL)
        return problem_no_memory(refusal);
    order->line_count = count;
    return true;
}

static bool read_cart(const cJSON *items, order_record *order, problem *refusal)
{
    int count = cJSON_IsArray(items) ? cJSON_GetArraySize(items) : 0;
    if (count == 0)
        return problem_malformed(refusal, "'items' must be an array of one line or more");
    if (count > CART_LINES_MAX)
        return problem_set(refusal, PROBLEM_TOO_LARGE, "'items' has %d lines; the limit is %d",
                           count, CART_LINES_MAX);
    if (!make_lines(order, (size_t)count, refusal))
        return false;

    size_t index = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, items) {
        const cJSON *members[MEMBERS_MAX] = {NULL};
        problem inner;
        if (!find_members(item, &LINE, members, &inner) ||
            !read_line(members, &order->lines[index], &inner))
            return problem_set(refusal, inner.kind, "items[%zu]: %s", index, inner.detail);
        index++;
    }
    return true;
}

static bool read_order(const cJSON *const *members, order_record *order, problem *refusal)
{
    if (members[ITEMS] == NULL)
        return make_lines(order, 1, refusal) && read_line(members, order->lines, refusal);
    if (members[SKU] != NULL || members[QUANTITY] != NULL)
        return problem_malformed(refusal, "give either 'sku' and 'quantity', or 'items'; not both");
    return read_cart(members[ITEMS], order, refusal);
}

static bool read_document(const cJSON *root, operation *op, problem *refusal)
{
    const cJSON *members[MEMBERS_MAX] = {NULL};
    if (!find_members(root, shape_of(op->kind), members, refusal))
        return false;
    switch (op->kind) {
    case OPERATION_ORDER:
        return read_order(members, &op->order, refusal);
    case OPERATION_SET_STOCK:
        return read_count(members[0], "quantity", 0, &op->amount, refusal);
    case OPERATION_ADJUST:
        return read_count(members[0], "delta", -QUANTITY_MAX, &op->amount, refusal);
    default:
        return true;
    }
}

static bool looks_like_form(const char *text)
{
    return text[strcspn(text, "={[\"")] == '=';
}

static bool refuse_grammar(const char *text, const char *stop, problem *refusal)
{
    if (*stop == '\0')
        return problem_malformed(refusal, "the body is not JSON: it ends too early");
    return problem_malformed(refusal, "the body is not JSON near byte %td: %.24s", stop - text + 1,
                             stop);
}

bool body_read(const char *text, size_t length, operation *op, problem *refusal)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        text += strlen(BYTE_ORDER_MARK);
        length -= strlen(BYTE_ORDER_MARK);
    }
    const shape *expected = shape_of(op->kind);
    if (strspn(text, JSON_BLANKS) == length)
        return expected == &NOTHING ||
               problem_malformed(refusal, "the body is empty; send an object like %s",
                                 expected->example);
    /* Or the "-1" of sku=a-1 would be judged as a number. */
    if (looks_like_form(text))
        return problem_malformed(refusal, "the body looks like a form; send JSON such as %s",
                                 expected->example);
    if (!json_check(text, length, refusal))
        return false;

    const char *stop = text;
    cJSON *root = cJSON_ParseWithLengthOpts(text, length + 1, &stop, true);
    if (root == NULL)
        return refuse_grammar(text, stop, refusal);
    bool accepted = read_document(root, op, refusal);
    cJSON_Delete(root);
    return accepted;
}
