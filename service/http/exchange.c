#include "service/http/exchange.h"

#include "service/http/limits.h"
#include "service/log.h"

/* False if the request was refused. */
static bool admit_audit(exchange *self, exchange_context *context)
{
    const operation *op = &self->request.op;
    if (op->kind != OPERATION_AUDIT || *op->item.sku != '\0')
        return true;
    if (context->audits == AUDITS_MAX)
        return problem_set(&self->request.refusal, PROBLEM_OVERLOADED,
                           "%d audits of the whole shop are under way", AUDITS_MAX);
    context->audits++;
    self->counts_as_audit = true;
    return true;
}

bool exchange_answer_here(exchange *self, exchange_context *context)
{
    if (!request_finish(&self->request) || !admit_audit(self, context)) {
        reply_with_refusal(&self->reply, &self->request);
        return true;
    }
    statistics figures;
    switch (self->request.match.route->answerer) {
    case ANSWERED_BY_HEALTH:
        reply_with_health(&self->reply, context->settings->lock);
        return true;
    case ANSWERED_BY_METRICS:
        orders_statistics(context->shop, &figures);
        metrics_write(&self->reply, &figures, &context->statistics);
        return true;
    case ANSWERED_BY_OPENAPI:
        reply_with_openapi(&self->reply);
        return true;
    default:
        return false;
    }
}

static void visit_row(void *context, const stock_row *row)
{
    exchange *self = context;
    audit_add_row(&self->audit, &self->reply, row);
}

static void answer_read(exchange *self)
{
    operation *op = &self->request.op;
    reply_with_outcome(&self->reply, &self->request);
    store_page_free(&op->page);
    size_t length = self->reply.body.length;
    if (length <= BODY_MAX)
        return;
    if (atomic_fetch_add(&self->context->unread_page_bytes, length) < UNREAD_PAGES_MAX) {
        self->unread_page_bytes = length;
        return;
    }
    self->context->unread_page_bytes -= length;
    op->outcome = OUTCOME_OVERLOADED;
    cause_set(&op->why, "too many long pages are still being read; retry, or lower 'limit'");
    reply_with_outcome(&self->reply, &self->request);
}

/* A read's reply may be long, so it is written here, off the event loop. A change's is written on
 * the loop, since this thread has the next batch to serve. */
static void on_done(operation *op)
{
    exchange *self = op->context;
    if (op->kind == OPERATION_AUDIT)
        audit_finish(&self->audit, &self->reply, &self->request);
    else if (!self->request.match.route->changes)
        answer_read(self);
    self->on_answer(self->owner);
}

void exchange_submit(exchange *self, exchange_context *context, void (*on_answer)(void *owner),
                     void *owner)
{
    self->on_answer = on_answer;
    self->owner = owner;
    self->context = context;
    operation *op = &self->request.op;
    op->done = on_done;
    op->visit = visit_row;
    op->context = self;
    orders_submit(context->shop, op);
}

void exchange_abandon(exchange *self, exchange_context *context)
{
    if (!atomic_exchange(&self->request.op.abandoned, true))
        context->statistics.abandoned++;
}

void exchange_conclude(exchange *self)
{
    const route *called = self->request.match.route;
    if (called->changes)
        reply_with_outcome(&self->reply, &self->request);
    if (self->reply.status >= 500)
        log_warning("%s %s answered %u: %s", called->method, called->path, self->reply.status,
                    self->request.op.why.text);
}

void exchange_clear(exchange *self, exchange_context *context)
{
    context->audits -= self->counts_as_audit;
    self->counts_as_audit = false;
    if (self->unread_page_bytes > 0)
        context->unread_page_bytes -= self->unread_page_bytes;
    self->unread_page_bytes = 0;
    self->audit = (audit){0};
    request_clear(&self->request);
    reply_clear(&self->reply);
}
