/* The one place where a SKU enters the shop, from a path, a query or a body. Pure. */
#ifndef SERVICE_HTTP_SKU_H
#define SERVICE_HTTP_SKU_H

#include "service/http/problem.h"
#include "service/shop.h"

/* Checks `text` and composes it (NFC), so that an accent typed either way names the same item.
 * `label` says in a refusal where the text came from. */
bool sku_read(const char *text, const char *label, char sku[SKU_MAX + 1], problem *refusal);

#endif
