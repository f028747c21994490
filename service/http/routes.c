#include "service/http/routes.h"

const route routes[] = {
    {"POST", "/orders", .kind = OPERATION_ORDER, .changes = true},
    {"GET", "/orders", .kind = OPERATION_LIST_ORDERS, .query = QUERY_LIMIT | QUERY_AFTER},
    {"GET", "/orders/{id}", .kind = OPERATION_GET_ORDER},
    {"POST", "/orders/{id}/cancel", .kind = OPERATION_CANCEL, .changes = true},
    {"GET", "/stock", .kind = OPERATION_LIST_STOCK, .query = QUERY_LIMIT | QUERY_AFTER},
    {"GET", "/stock/{sku}", .kind = OPERATION_GET_STOCK},
    {"PUT", "/stock/{sku}", .kind = OPERATION_SET_STOCK, .changes = true},
    {"POST", "/stock/{sku}/adjust", .kind = OPERATION_ADJUST, .changes = true},
    {"GET", "/audit", .kind = OPERATION_AUDIT, .query = QUERY_SKU},
    {"GET", "/readyz", .kind = OPERATION_READINESS, .probe = true},
    {"GET", "/healthz", .answerer = ANSWERED_BY_HEALTH, .probe = true},
    {"GET", "/metrics", .answerer = ANSWERED_BY_METRICS},
    {"GET", "/openapi.json", .answerer = ANSWERED_BY_OPENAPI},
    {0},
};
