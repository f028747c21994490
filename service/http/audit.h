/* Writes the reply to /audit row by row, on the thread that reads the store. A long one goes to a
 * temporary file, so that neither its size nor a slow reader costs memory or holds up the store.
 * Start zeroed; one thread at a time. */
#ifndef SERVICE_HTTP_AUDIT_H
#define SERVICE_HTTP_AUDIT_H

#include "service/http/reply.h"

typedef struct {
    size_t rows;
    bool broken; /* some item is oversold, or its books do not balance */
    int error;   /* errno, if the temporary file failed */
} audit;

void audit_add_row(audit *self, reply *out, const stock_row *row);

/* Completes `out` once the operation is done, whatever its outcome. */
void audit_finish(audit *self, reply *out, request *answered);

#endif
