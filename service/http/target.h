/* Reads a request's method, path and query. Pure; any thread may call.
 *
 * The path is matched as it was sent and decoded afterwards, so a SKU may hold a slash (%2F). */
#ifndef SERVICE_HTTP_TARGET_H
#define SERVICE_HTTP_TARGET_H

#include "service/http/problem.h"
#include "service/http/routes.h"

typedef struct {
    const route *route; /* NULL if none matches */
    char allow[32];     /* the methods of the path, if the request's is not among them */
} target_match;

/* Fills `match`, also when it refuses, and the parts of a zeroed `op` that the target gives. */
bool target_read(const char *method, const char *target, target_match *match, operation *op,
                 problem *refusal);

#endif
