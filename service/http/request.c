#include "service/http/request.h"

#include "service/http/body.h"
#include "service/http/limits.h"

static bool is_refused(const request *self)
{
    return self->refusal.kind != PROBLEM_NONE;
}

static void check_body_length(request *self, uint64_t length)
{
    if (!is_refused(self) && length > BODY_MAX)
        problem_set(&self->refusal, PROBLEM_TOO_LARGE, "the body is larger than %d bytes",
                    BODY_MAX);
}

/* Every other call is safe to repeat as it is, so there the key is ignored. */
static void read_key(request *self, const headers *sent)
{
    if (!self->match.route->changes)
        return;
    if (self->op.kind == OPERATION_ORDER)
        headers_read_key(sent, self->op.key, &self->refusal);
    if (self->op.kind == OPERATION_ADJUST && sent->values[HEADER_IDEMPOTENCY_KEY].text != NULL)
        problem_malformed(&self->refusal, "an adjustment takes no Idempotency-Key: it counts each "
                                          "time it is sent. PUT a quantity to be safe to retry");
}

/* A denial replaces any other refusal, so that a stranger learns nothing from it. */
static void check_access(request *self, const headers *sent, const access_policy *policy)
{
    problem denial;
    if (access_check(policy, sent, &denial))
        return;
    const route *found = self->match.route;
    self->anonymous = denial.kind == PROBLEM_UNAUTHORIZED && found != NULL && found->probe;
    if (!self->anonymous)
        self->refusal = denial;
}

bool request_read_head(request *self, const request_head *head, const access_policy *policy)
{
    const headers *sent = &head->headers;
    uint64_t announced;
    if (!headers_check(sent, head->version, &announced, &self->refusal))
        return false;
    if (target_read(head->method, head->target, &self->match, &self->op, &self->refusal))
        read_key(self, sent);
    check_access(self, sent, policy);
    check_body_length(self, announced);

    bool client_waits = sent->values[HEADER_EXPECT].text != NULL;
    return !is_refused(self) || (announced <= BODY_DRAIN_MAX && !client_waits);
}

bool request_add_body(request *self, const char *bytes, size_t length)
{
    self->body_length += length;
    check_body_length(self, self->body_length);
    if (is_refused(self))
        buffer_free(&self->body);
    else if (self->match.route->changes)
        buffer_add_bytes(&self->body, bytes, length);
    return self->body_length <= BODY_DRAIN_MAX;
}

bool request_finish(request *self)
{
    if (self->body.failed)
        problem_no_memory(&self->refusal);
    if (!is_refused(self) && self->match.route->changes)
        body_read(self->body.bytes != NULL ? self->body.bytes : "", self->body.length, &self->op,
                  &self->refusal);
    buffer_free(&self->body);
    return !is_refused(self);
}

void request_clear(request *self)
{
    operation_clear(&self->op);
    buffer_free(&self->body);
    memset(self, 0, sizeof *self);
}
