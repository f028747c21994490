/* The headers that the service acts on. Pure; any thread may call. */
#ifndef SERVICE_HTTP_HEADERS_H
#define SERVICE_HTTP_HEADERS_H

#include "service/http/problem.h"
#include "service/shop.h"

typedef enum {
    HEADER_HOST,
    HEADER_CONTENT_LENGTH,
    HEADER_TRANSFER_ENCODING,
    HEADER_EXPECT,
    HEADER_AUTHORIZATION,
    HEADER_ORIGIN,
    HEADER_FETCH_SITE,
    HEADER_IDEMPOTENCY_KEY,
    HEADER_COUNT
} header_name;

/* Without the blanks around it, so not NUL-terminated. `text` is NULL if the header is absent. */
typedef struct {
    const char *text;
    size_t length;
} header_value;

/* Start zeroed. Points into the texts given to headers_add(). */
typedef struct {
    header_value values[HEADER_COUNT];
    const char *repeated; /* the name of one of ours that came twice */
    const char *bad_name;

    /* The caller sets these. */
    size_t size;    /* of the request line and all headers */
    bool crowded;   /* they leave no room for a reply */
    bool folded;    /* one goes on in the next line */
    bool cut_short; /* by a NUL, in one of them or in the request line */
} headers;

void headers_add(headers *self, const char *name, const char *value);

/* Case does not count. */
bool header_is(header_value value, const char *text);

/* Refuses headers that a proxy in front could read another way; the connection must then close,
 * since the end of the request is in doubt. *body_length is 0 if the body is chunked. */
bool headers_check(const headers *self, const char *version, uint64_t *body_length,
                   problem *refusal);

/* The Idempotency-Key, quoted or bare; "" if there is none. */
bool headers_read_key(const headers *self, char key[IDEMPOTENCY_KEY_MAX + 1], problem *refusal);

#endif
