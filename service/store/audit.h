/* store_audit for either store. Keeps a sum for each item in memory while it runs. */
#ifndef SERVICE_STORE_AUDIT_H
#define SERVICE_STORE_AUDIT_H

#include "service/store/backend.h"

store_status audit_run(backend *source, const char *sku, store_audit_visitor *visit, void *context,
                       int64_t patience_ms, cause *why);

#endif
