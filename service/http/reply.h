/* What to send back. Start zeroed, and end with reply_clear(); one thread at a time. */
#ifndef SERVICE_HTTP_REPLY_H
#define SERVICE_HTTP_REPLY_H

#include <stdio.h>

#include "service/http/buffer.h"
#include "service/http/request.h"

enum {
    REPLY_HEADERS_MAX = 3
};

typedef struct {
    unsigned status;
    struct {
        const char *name;
        const char *value; /* static, or inside the reply or its request */
    } headers[REPLY_HEADERS_MAX];
    size_t header_count;
    char location[sizeof "/orders/" + ORDER_ID_TEXT_SIZE];
    buffer body;
    FILE *spool; /* if not NULL, the body is this file instead */
    size_t spool_length;
} reply;

void reply_add_header(reply *self, const char *name, const char *value);

/* Sets the status, and says that `body` is JSON. */
void reply_begin_json(reply *self, unsigned status);

/* These two replace whatever the reply holds. */
void reply_with_problem(reply *self, const problem *trouble);
void reply_with_refusal(reply *self, const request *refused);

/* For an operation that is done, unless it is an audit that succeeded. */
void reply_with_outcome(reply *self, const request *answered);

void reply_with_health(reply *self, const char *lock_mode);
void reply_with_openapi(reply *self);

/* Leaves it zeroed. */
void reply_clear(reply *self);

#endif
