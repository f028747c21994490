/* One request, from its head and body to an operation or a refusal. No I/O; one thread at a time.
 * Start zeroed, and end with request_clear(). */
#ifndef SERVICE_HTTP_REQUEST_H
#define SERVICE_HTTP_REQUEST_H

#include "service/http/access.h"
#include "service/http/buffer.h"
#include "service/http/target.h"

typedef struct {
    target_match match;
    operation op;
    problem refusal; /* PROBLEM_NONE while all is well */
    bool anonymous;  /* a probe that came without the token */
    buffer body;
    uint64_t body_length; /* so far, with what was thrown away */
} request;

typedef struct {
    const char *method;
    const char *target; /* not decoded */
    const char *version;
    headers headers;
} request_head;

/* These two return false when the refusal should be sent at once and the connection closed. After
 * any other refusal, go on to the end of the body. */
bool request_read_head(request *self, const request_head *head, const access_policy *policy);
bool request_add_body(request *self, const char *bytes, size_t length);

/* True if `match.route` and `op` are ready; otherwise see `refusal`. */
bool request_finish(request *self);

/* Leaves it zeroed. */
void request_clear(request *self);

#endif
