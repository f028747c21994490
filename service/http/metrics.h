/* /metrics, in Prometheus's text format. Pure; any thread may call. */
#ifndef SERVICE_HTTP_METRICS_H
#define SERVICE_HTTP_METRICS_H

#include "service/http/reply.h"
#include "service/orders/statistics.h"

typedef struct {
    uint64_t connections;
    uint64_t turned_away;
    uint64_t abandoned;
} http_statistics;

void metrics_write(reply *out, const statistics *shop, const http_statistics *http);

#endif
