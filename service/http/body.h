/* Reads the JSON body of a change. Pure, but one thread at a time: cJSON's parser has a global. */
#ifndef SERVICE_HTTP_BODY_H
#define SERVICE_HTTP_BODY_H

#include "service/http/problem.h"
#include "service/orders/operation.h"

/* Fills what the body gives for op->kind. text[length] must be NUL. operation_clear() frees what
 * this allocates, also after a refusal. */
bool body_read(const char *text, size_t length, operation *op, problem *refusal);

#endif
