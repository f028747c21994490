/* Carries headers out of libmicrohttpd, and a reply into it. Call from its request handler. */
#ifndef SERVICE_HTTP_WIRE_H
#define SERVICE_HTTP_WIRE_H

#include <microhttpd.h>

#include "service/http/limits.h"
#include "service/http/reply.h"

/* libmicrohttpd keeps this much resident for each connection. It holds the request's head, a copy
 * of its cookies, an entry for each header, cookie and parameter, and then the reply's head. */
#define WIRE_POOL_SIZE (HEAD_MAX + 4096)

/* Fills head->headers, which point into the connection until the handler returns. The method, the
 * version and `decoded_path` must be the very pointers that the handler got. */
void wire_read_headers(struct MHD_Connection *connection, const char *decoded_path,
                       request_head *head);

size_t wire_body_length(const reply *answer);

/* `answer` must stay as it is until the request is over. MHD_NO, which closes the connection, if it
 * could not be made: a 503 would claim that nothing was written. */
enum MHD_Result wire_send_reply(struct MHD_Connection *connection, reply *answer, bool is_last);

#endif
