#include "service/http/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define IN_MEMORY_MAX (120 * 1024)

/* The verdict comes first and is known last, so one is written over the other. */
#define OPENING_OK "{\"ok\":true, \"items\":["
#define OPENING_BROKEN "{\"ok\":false,\"items\":["
_Static_assert(sizeof OPENING_OK == sizeof OPENING_BROKEN, "the openings must be equally long");

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder != NULL && *folder != '\0' ? folder : P_tmpdir;
}

static FILE *open_spool(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/stocklock-audit-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    FILE *spool = fdopen(descriptor, "w+");
    if (spool == NULL)
        close(descriptor);
    return spool;
}

static void move_to_spool(audit *self, reply *out)
{
    if (out->spool == NULL)
        out->spool = open_spool();
    if (out->spool == NULL || fwrite(out->body.bytes, out->body.length, 1, out->spool) != 1)
        self->error = errno;
    out->spool_length += out->body.length;
    out->body.length = 0;
}

void audit_add_row(audit *self, reply *out, const stock_row *row)
{
    if (self->error != 0)
        return;
    int64_t oversold = row->sold > row->supplied ? row->sold - row->supplied : 0;
    int64_t drift = row->available + row->sold - row->supplied;
    self->broken |= oversold != 0 || drift != 0;

    buffer_add(&out->body, self->rows++ == 0 ? OPENING_OK "{\"sku\":" : ",{\"sku\":");
    buffer_add_json_string(&out->body, row->sku);
    buffer_add_format(&out->body,
                      ",\"supplied\":%" PRId64 ",\"sold\":%" PRId64 ",\"available\":%" PRId64
                      ",\"oversold\":%" PRId64 ",\"drift\":%" PRId64 "}",
                      row->supplied, row->sold, row->available, oversold, drift);
    if (out->body.length > IN_MEMORY_MAX)
        move_to_spool(self, out);
}

static void close_document(audit *self, reply *out)
{
    buffer_add(&out->body, self->rows == 0 ? OPENING_OK "]}\n" : "]}\n");
    if (out->body.failed || self->error != 0)
        return;
    const char *opening = self->broken ? OPENING_BROKEN : OPENING_OK;
    if (out->spool == NULL) {
        memcpy(out->body.bytes, opening, sizeof OPENING_OK - 1);
        return;
    }
    move_to_spool(self, out);
    if (fseek(out->spool, 0, SEEK_SET) != 0 || fputs(opening, out->spool) < 0 ||
        fflush(out->spool) != 0)
        self->error = errno;
}

void audit_finish(audit *self, reply *out, request *answered)
{
    operation *op = &answered->op;
    if (op->outcome == OUTCOME_OK && self->rows == 0 && *op->item.sku != '\0')
        op->outcome = OUTCOME_NO_ITEM;
    if (op->outcome == OUTCOME_OK)
        close_document(self, out);
    if (self->error != 0) {
        op->outcome = OUTCOME_OVERLOADED;
        cause_set(&op->why, "a long audit needs a temporary file in %s (TMPDIR): %s",
                  temporary_folder(), strerror(self->error));
    }
    if (op->outcome == OUTCOME_OK)
        reply_begin_json(out, 200);
    else
        reply_with_outcome(out, answered);
}
