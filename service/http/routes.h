/* The API's calls. Static data; a test holds openapi.json against it. */
#ifndef SERVICE_HTTP_ROUTES_H
#define SERVICE_HTTP_ROUTES_H

#include "service/orders/operation.h"

typedef enum {
    ANSWERED_BY_ORDERS,
    ANSWERED_BY_HEALTH,
    ANSWERED_BY_METRICS,
    ANSWERED_BY_OPENAPI
} route_answerer;

typedef enum {
    QUERY_LIMIT = 1,
    QUERY_AFTER = 2,
    QUERY_SKU = 4
} route_query;

typedef struct {
    const char *method; /* GET stands for HEAD too */
    const char *path;   /* with one {sku} or {id} at most */
    route_answerer answerer;
    operation_kind kind; /* if ANSWERED_BY_ORDERS */
    unsigned query;      /* the route_query parameters that it takes */
    bool changes;        /* it writes, and has a body */
    bool probe;          /* it needs no token, and ignores its query */
} route;

/* Ends with an entry whose method is NULL. */
extern const route routes[];

#endif
