#include "service/http/wire.h"

#include <strings.h>
#include <unistd.h>

#define SPOOL_BLOCK_SIZE (64 * 1024)
#define POOL_ENTRY_SIZE 64
#define REPLY_HEAD_ROOM 1024

static enum MHD_Result add_header(void *context, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    headers *out = context;
    /* libmicrohttpd 0.9 appends a folded line to a copy of the header's name, which hides the
     * header. Such a copy is the only name that lies behind its value. */
    if ((uintptr_t)name > (uintptr_t)value)
        out->folded = true;
    headers_add(out, name, value);
    return MHD_YES;
}

static enum MHD_Result add_pool_use(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    size_t *used = context;
    *used += POOL_ENTRY_SIZE;
    if (kind == MHD_HEADER_KIND && strcasecmp(name, "Cookie") == 0)
        *used += strlen(value);
    return MHD_YES;
}

static size_t count_visible(const char *bytes, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += (unsigned char)bytes[i] > ' ';
    return count;
}

static enum MHD_Result add_visible(void *context, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    size_t *count = context;
    *count += count_visible(name, strlen(name)) + count_visible(value, strlen(value));
    return MHD_YES;
}

/* libmicrohttpd 0.9 splits the head in place with NULs, so one that the client sent hides the rest
 * of its field. Then the head has more bytes than the fields show. Version 1 refuses it itself. */
static bool hides_bytes(struct MHD_Connection *connection, const char *decoded_path,
                        const request_head *head)
{
    size_t before_target = (size_t)(decoded_path - head->method);
    size_t after_target = before_target + strlen(head->target);
    if (MHD_VERSION >= 0x01000000 || after_target > head->headers.size)
        return false;
    size_t shown = strlen(head->method) + strlen(head->version);
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_visible, &shown);
    return shown <
           count_visible(head->method, before_target) +
               count_visible(head->method + after_target, head->headers.size - after_target);
}

void wire_read_headers(struct MHD_Connection *connection, const char *decoded_path,
                       request_head *head)
{
    headers *out = &head->headers;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, out);
    out->size =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    out->cut_short = hides_bytes(connection, decoded_path, head);

    /* Otherwise an order could be placed with no room left to say so. */
    size_t used = out->size;
    MHD_get_connection_values(connection, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND,
                              add_pool_use, &used);
    out->crowded = used > WIRE_POOL_SIZE - REPLY_HEAD_ROOM;
}

size_t wire_body_length(const reply *answer)
{
    return answer->spool != NULL ? answer->spool_length : answer->body.length;
}

static ssize_t read_spool(void *spool, uint64_t offset, char *block, size_t size)
{
    ssize_t count = pread(fileno(spool), block, size, (off_t)offset);
    return count > 0 ? count : MHD_CONTENT_READER_END_WITH_ERROR;
}

enum MHD_Result wire_send_reply(struct MHD_Connection *connection, reply *answer, bool is_last)
{
    if (answer->body.failed)
        return MHD_NO;
    size_t length = wire_body_length(answer);
    struct MHD_Response *response =
        answer->spool != NULL
            ? MHD_create_response_from_callback(length, SPOOL_BLOCK_SIZE, read_spool, answer->spool,
                                                NULL)
            : MHD_create_response_from_buffer(length, answer->body.bytes, MHD_RESPMEM_PERSISTENT);
    if (response == NULL)
        return MHD_NO;

    bool whole = !is_last || MHD_add_response_header(response, "Connection", "close") == MHD_YES;
    for (size_t i = 0; whole && i < answer->header_count; i++)
        whole = MHD_add_response_header(response, answer->headers[i].name,
                                        answer->headers[i].value) == MHD_YES;
    enum MHD_Result queued =
        whole ? MHD_queue_response(connection, answer->status, response) : MHD_NO;
    MHD_destroy_response(response);
    return queued;
}
