/* A blocking HTTP client, one connection a request. See rig.h for the rules. */
#ifndef LOADTEST_RIG_HTTP_H
#define LOADTEST_RIG_HTTP_H

#include <cjson/cJSON.h>

#include "loadtest/rig/rig.h"

typedef struct {
    const char *method; /* GET */
    const char *url;    /* "http://127.0.0.1:8080" */
    const char *path;   /* appended to `url` and sent as it is */
    const char *body;
    const char *const *headers; /* RIG_LIST("Idempotency-Key: a") */
    int64_t timeout_ms;         /* RIG_PATIENCE_MS */
} rig_request;

typedef struct {
    int status;        /* 0 if no answer came; `body` then says why */
    const char *body;  /* never NULL */
    const cJSON *json; /* NULL unless the body is JSON */
    char peer[48];     /* the IP address that answered */
} rig_reply;

/* The reply lives until rig_close(), or until rig_reply_free() in a long loop. */
const rig_reply *rig_http(rig *r, rig_request request);
void rig_reply_free(const rig_reply *reply);

/* The value of a header, or NULL. */
const char *rig_reply_header(const rig_reply *reply, const char *name);

/* A member of the JSON body by a dotted path, such as "items.0.sold". When it is missing or of
 * another type, the results are NULL, "" and INT64_MIN. true and false count as 1 and 0. */
const cJSON *rig_json_at(const cJSON *json, const char *path);
const char *rig_json_text(const cJSON *json, const char *path);
int64_t rig_json_number(const cJSON *json, const char *path);
const char *rig_reply_text(const rig_reply *reply, const char *path);
int64_t rig_reply_number(const rig_reply *reply, const char *path);

/* cJSON_Parse for any thread. NULL unless all of `text` is JSON; free it with cJSON_Delete(). */
cJSON *rig_json_parse(const char *text);

/* For a request that will be held up: starts it on a thread of its own. */
typedef struct rig_pending rig_pending;
rig_pending *rig_http_start(rig *r, rig_request request);

/* The reply, or NULL if it has not come within `ms` (0 only looks). May be called again. */
const rig_reply *rig_http_wait_ms(rig_pending *pending, int64_t ms);
const rig_reply *rig_http_finish(rig_pending *pending);

#endif
