/* Paths and queries, under each method. */
#include "tests/fuzz/http_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const METHODS[] = {"GET", "PUT", "POST"};
    char *target = strndup((const char *)data, size);
    for (size_t i = 0; i < sizeof METHODS / sizeof *METHODS; i++) {
        request parsed = {0};
        const operation *op = &parsed.op;
        if (target_read(METHODS[i], target, &parsed.match, &parsed.op, &parsed.refusal)) {
            assert(op->page.limit >= 1 && op->page.limit <= PAGE_SIZE_MAX);
            if (*op->item.sku != '\0' || strstr(parsed.match.route->path, "{sku}") != NULL)
                check_sku(op->item.sku);
            if (*op->page.after != '\0')
                check_sku(op->page.after);
        } else {
            check_refusal(&parsed);
        }
        request_clear(&parsed);
    }
    free(target);
    return 0;
}
