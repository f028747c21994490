#include "service/http/reply.h"

#include <inttypes.h>

extern const char embedded_service_http_openapi_json[];

void reply_add_header(reply *self, const char *name, const char *value)
{
    self->headers[self->header_count].name = name;
    self->headers[self->header_count++].value = value;
}

void reply_begin_json(reply *self, unsigned status)
{
    self->status = status;
    reply_add_header(self, "Content-Type", "application/json");
}

void reply_clear(reply *self)
{
    buffer_free(&self->body);
    if (self->spool != NULL)
        fclose(self->spool);
    *self = (reply){0};
}

/* Leaves the object open for more members. */
static void begin_problem(reply *self, const problem *trouble)
{
    const problem_type *type = problem_type_of(trouble->kind);
    reply_clear(self);
    self->status = type->status;
    reply_add_header(self, "Content-Type", "application/problem+json");
    if (type->status == 503)
        reply_add_header(self, "Retry-After", "1");
    if (trouble->kind == PROBLEM_UNAUTHORIZED)
        reply_add_header(self, "WWW-Authenticate", "Bearer");
    buffer_add_format(&self->body,
                      "{\"type\":\"%s\",\"title\":\"%s\",\"status\":%u,\"detail\":", type->type,
                      type->title, type->status);
    buffer_add_json_string(&self->body, trouble->detail);
}

void reply_with_problem(reply *self, const problem *trouble)
{
    begin_problem(self, trouble);
    buffer_add(&self->body, "}\n");
}

void reply_with_refusal(reply *self, const request *refused)
{
    reply_with_problem(self, &refused->refusal);
    if (refused->refusal.kind == PROBLEM_WRONG_METHOD)
        reply_add_header(self, "Allow", refused->match.allow);
}

static void add_item(buffer *out, const stock_row *row)
{
    buffer_add(out, "{\"sku\":");
    buffer_add_json_string(out, row->sku);
    buffer_add_format(out,
                      ",\"available\":%" PRId64 ",\"sold\":%" PRId64 ",\"supplied\":%" PRId64 "}",
                      row->available, row->sold, row->supplied);
}

static void add_order(buffer *out, const order_record *order)
{
    char id[ORDER_ID_TEXT_SIZE];
    order_id_format(&order->id, id);
    buffer_add(out, "{\"id\":\"");
    buffer_add(out, id);
    buffer_add(out, order->cancelled ? "\",\"status\":\"cancelled\",\"items\":["
                                     : "\",\"status\":\"placed\",\"items\":[");
    for (size_t i = 0; i < order->line_count; i++) {
        buffer_add(out, i == 0 ? "{\"sku\":" : ",{\"sku\":");
        buffer_add_json_string(out, order->lines[i].sku);
        buffer_add_format(out, ",\"quantity\":%" PRId64 "}", order->lines[i].quantity);
    }
    /* A string, since a token is too large for the doubles that JSON readers use. */
    buffer_add_format(out, "],\"token\":\"%" PRIu64 "\"}", order->token);
}

static void add_page(buffer *out, const store_page *page, bool of_orders)
{
    buffer_add(out, of_orders ? "{\"orders\":[" : "{\"items\":[");
    for (size_t i = 0; i < page->count; i++) {
        if (i > 0)
            buffer_add(out, ",");
        if (of_orders)
            add_order(out, &page->orders[i]);
        else
            add_item(out, &page->rows[i]);
    }
    buffer_add(out, "],\"next\":");
    if (*page->next == '\0')
        buffer_add(out, "null");
    else
        buffer_add_json_string(out, page->next);
    buffer_add(out, "}");
}

static void add_order_headers(reply *self, const operation *op)
{
    order_id_format(&op->order.id, stpcpy(self->location, "/orders/"));
    reply_add_header(self, "Location", self->location);
    if (op->outcome == OUTCOME_REPLAYED)
        reply_add_header(self, "Idempotent-Replayed", "true");
}

static void reply_with_success(reply *self, const operation *op)
{
    reply_begin_json(self, op->outcome == OUTCOME_OK ? 200 : 201);
    switch (op->kind) {
    case OPERATION_ORDER:
        add_order_headers(self, op);
        add_order(&self->body, &op->order);
        break;
    case OPERATION_CANCEL:
    case OPERATION_GET_ORDER:
        add_order(&self->body, &op->order);
        break;
    case OPERATION_SET_STOCK:
    case OPERATION_ADJUST:
    case OPERATION_GET_STOCK:
        add_item(&self->body, &op->item);
        break;
    case OPERATION_LIST_STOCK:
    case OPERATION_LIST_ORDERS:
        add_page(&self->body, &op->page, op->kind == OPERATION_LIST_ORDERS);
        break;
    default:
        buffer_add(&self->body, "{\"status\":\"ready\"}");
    }
    buffer_add(&self->body, "\n");
}

static const char *advice_on_unknown(operation_kind kind)
{
    switch (kind) {
    case OPERATION_ORDER:
        return "the order may have been placed; look up its id, or retry with its Idempotency-Key";
    case OPERATION_ADJUST:
        return "the stock may have been adjusted; read it before you retry";
    default:
        return "the change may have been made; it is safe to send again";
    }
}

static problem_kind kind_of_trouble(operation_outcome outcome)
{
    if (outcome == OUTCOME_LOCK_TROUBLE)
        return PROBLEM_LOCK_UNAVAILABLE;
    return outcome == OUTCOME_STORE_TROUBLE ? PROBLEM_STORE_UNAVAILABLE : PROBLEM_OVERLOADED;
}

static void explain(const request *answered, problem *out)
{
    const operation *op = &answered->op;
    char id[ORDER_ID_TEXT_SIZE];
    switch (op->outcome) {
    case OUTCOME_NO_ITEM:
        problem_set(out, PROBLEM_UNKNOWN_ITEM, "there is no item '%s'", op->item.sku);
        break;
    case OUTCOME_NO_ORDER:
        order_id_format(&op->order.id, id);
        problem_set(out, PROBLEM_UNKNOWN_ORDER, "there is no order %s", id);
        break;
    case OUTCOME_OUT_OF_STOCK:
        problem_set(out, PROBLEM_OUT_OF_STOCK,
                    "%" PRId64 " of '%s' requested, %" PRId64 " available", op->amount,
                    op->item.sku, op->item.available);
        break;
    case OUTCOME_TOO_MUCH:
        problem_set(out, PROBLEM_TOO_MUCH_STOCK, "more than %" PRId64 " of '%s' cannot be supplied",
                    SUPPLIED_MAX, op->item.sku);
        break;
    case OUTCOME_KEY_REUSED:
        problem_set(out, PROBLEM_KEY_REUSED,
                    "this Idempotency-Key belongs to an order with other items");
        break;
    case OUTCOME_BAD_CURSOR:
        problem_malformed(out, "'after' is not the 'next' of an earlier page");
        break;
    case OUTCOME_UNKNOWN:
        problem_set(out, PROBLEM_OUTCOME_UNKNOWN, "%s (%s)", advice_on_unknown(op->kind),
                    op->why.text);
        break;
    default:
        /* The cause may name hosts and files. */
        problem_set(out, kind_of_trouble(op->outcome), "%s",
                    answered->anonymous ? "not ready; send the token to see why" : op->why.text);
    }
}

static void reply_with_failure(reply *self, const request *answered)
{
    const operation *op = &answered->op;
    problem trouble;
    explain(answered, &trouble);
    begin_problem(self, &trouble);
    if (op->outcome == OUTCOME_OUT_OF_STOCK || op->outcome == OUTCOME_NO_ITEM) {
        buffer_add(&self->body, ",\"sku\":");
        buffer_add_json_string(&self->body, op->item.sku);
    }
    if (op->outcome == OUTCOME_OUT_OF_STOCK)
        buffer_add_format(&self->body, ",\"requested\":%" PRId64 ",\"available\":%" PRId64,
                          op->amount, op->item.available);
    if (op->outcome == OUTCOME_UNKNOWN && op->kind == OPERATION_ORDER) {
        char id[ORDER_ID_TEXT_SIZE];
        order_id_format(&op->order.id, id);
        buffer_add_format(&self->body, ",\"id\":\"%s\"", id);
    }
    buffer_add(&self->body, "}\n");
}

void reply_with_outcome(reply *self, const request *answered)
{
    operation_outcome outcome = answered->op.outcome;
    if (outcome == OUTCOME_OK || outcome == OUTCOME_CREATED || outcome == OUTCOME_REPLAYED)
        reply_with_success(self, &answered->op);
    else
        reply_with_failure(self, answered);
}

void reply_with_health(reply *self, const char *lock_mode)
{
    reply_begin_json(self, 200);
    buffer_add_format(&self->body, "{\"status\":\"ok\",\"lock\":\"%s\"}\n", lock_mode);
}

void reply_with_openapi(reply *self)
{
    reply_begin_json(self, 200);
    buffer_add(&self->body, embedded_service_http_openapi_json);
}
