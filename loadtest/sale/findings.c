/* The checker's findings in words. */
#include <inttypes.h>
#include <string.h>

#include "loadtest/sale/checker.h"

static const struct {
    const char *name, *noun, *fault;
} words[FINDING_KINDS] = {
    [FINDING_OVERSOLD] = {"oversold", "unit", "oversold"},
    [FINDING_UNDERSOLD] = {"undersold", "order", "refused with stock left"},
    [FINDING_LOST] = {"lost_orders", "confirmed order", "lost"},
    [FINDING_DOUBLED] = {"doubled_orders", "order", "doubled"},
    [FINDING_PHANTOM] = {"phantom_orders", "order", "stored that nobody placed"},
    [FINDING_TORN] = {"torn_carts", "cart", "stored in part"},
    [FINDING_LOST_CANCEL] = {"lost_cancels", "confirmed cancel", "lost"},
    [FINDING_PHANTOM_CANCEL] = {"phantom_cancels", "order", "cancelled unasked"},
    [FINDING_UNBALANCED] = {"unbalanced", "unit", "unaccounted for"},
};

bool findings_are_clean(const findings *result)
{
    for (int kind = 0; kind < FINDING_KINDS; kind++)
        if (result->found[kind] != 0)
            return false;
    return true;
}

const char *finding_name(finding_kind kind)
{
    return words[kind].name;
}

void findings_describe(const findings *result, char *text, size_t size)
{
    *text = '\0';
    for (int kind = 0; kind < FINDING_KINDS; kind++) {
        int64_t count = result->found[kind];
        /* What was oversold, and what is said to be left after that, are no second piece of news.
         */
        bool implied = kind == FINDING_UNBALANCED && result->found[FINDING_OVERSOLD] > 0 &&
                       count == result->found[FINDING_OVERSOLD] + result->left;
        if (count == 0 || implied)
            continue;
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%" PRId64 " %s%s %s", used > 0 ? ", " : "", count,
                 words[kind].noun, count == 1 ? "" : "s", words[kind].fault);
    }
}
