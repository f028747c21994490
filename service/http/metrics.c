#include "service/http/metrics.h"

#include <inttypes.h>

#include "common/clock.h"

/* Without a label are the outcomes that no order can have. */
static const char *const OUTCOME_LABELS[OUTCOME_COUNT] = {
    [OUTCOME_CREATED] = "placed",
    [OUTCOME_REPLAYED] = "replayed",
    [OUTCOME_NO_ITEM] = "unknown_item",
    [OUTCOME_OUT_OF_STOCK] = "out_of_stock",
    [OUTCOME_KEY_REUSED] = "key_reused",
    [OUTCOME_OVERLOADED] = "overloaded",
    [OUTCOME_LOCK_TROUBLE] = "lock_unavailable",
    [OUTCOME_STORE_TROUBLE] = "store_unavailable",
    [OUTCOME_UNKNOWN] = "unknown",
};

static void add_heading(buffer *out, const char *name, const char *type, const char *help)
{
    buffer_add_format(out, "# HELP stocklock_%s %s\n# TYPE stocklock_%s %s\n", name, help, name,
                      type);
}

static void add_value(buffer *out, const char *name, const char *type, const char *help,
                      uint64_t value)
{
    add_heading(out, name, type, help);
    buffer_add_format(out, "stocklock_%s %" PRIu64 "\n", name, value);
}

static void add_histogram(buffer *out, const char *name, const char *help, const histogram *values,
                          const int64_t *bounds, double unit)
{
    add_heading(out, name, "histogram", help);
    uint64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        count += values->counts[i];
        buffer_add_format(out, "stocklock_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                          (double)bounds[i] / unit, count);
    }
    count += values->counts[HISTOGRAM_BOUNDS];
    buffer_add_format(out, "stocklock_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    buffer_add_format(out, "stocklock_%s_sum %.15g\n", name, (double)values->sum / unit);
    buffer_add_format(out, "stocklock_%s_count %" PRIu64 "\n", name, count);
}

void metrics_write(reply *out, const statistics *shop, const http_statistics *http)
{
    out->status = 200;
    reply_add_header(out, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    buffer *text = &out->body;

    add_heading(text, "orders_total", "counter", "Well-formed orders, by outcome.");
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        if (OUTCOME_LABELS[i] != NULL)
            buffer_add_format(text, "stocklock_orders_total{outcome=\"%s\"} %" PRIu64 "\n",
                              OUTCOME_LABELS[i], shop->orders[i]);
    add_value(text, "fence_refusals_total", "counter",
              "Commits refused because they rested on an outdated read.", shop->fence_refusals);
    add_value(text, "lock_renewals_total", "counter", "Leases renewed by the watchdog.",
              shop->renewals);
    add_value(text, "lock_losses_total", "counter", "Holds that ended without a release.",
              shop->losses);
    add_value(text, "lock_reentries_total", "counter", "Acquires of a lock already held.",
              shop->reentries);
    add_value(text, "operations_waiting", "gauge", "Requests waiting for the lock or the store.",
              shop->waiting);
    add_histogram(text, "lock_wait_seconds", "Time from a change's arrival to its hold.",
                  &shop->lock_wait, duration_bounds, (double)NS_PER_S);
    add_histogram(text, "lock_hold_seconds", "Length of a hold.", &shop->lock_hold, duration_bounds,
                  (double)NS_PER_S);
    add_histogram(text, "batch_size", "Changes served in one hold.", &shop->batch_size,
                  batch_size_bounds, 1);

    add_value(text, "connections", "gauge", "Open HTTP connections.", http->connections);
    add_value(text, "connections_refused_total", "counter",
              "Connections answered with 503 for lack of room.", http->turned_away);
    add_value(text, "requests_abandoned_total", "counter",
              "Requests whose client hung up while they waited.", http->abandoned);
}
