#include "loadtest/report/compare_page.h"

#include <stdlib.h>

#include "loadtest/report/bars.h"
#include "loadtest/report/page.h"

static tone tone_of(const sale_result *result)
{
    if (result->verdict == SALE_UNCLEAR)
        return TONE_NEUTRAL;
    return result->verdict == SALE_HELD ? TONE_GOOD : TONE_BAD;
}

static void write_setting(FILE *out, const sale_result *first)
{
    const sale_plan *plan = &first->plan;
    markup(out,
           "<p>The item is <code>%s</code>, with %lld in stock. In each sale %lld buyers send %lld "
           "orders for %lld unit%s each to %d instance%s",
           plan->sku, (long long)plan->stock, (long long)plan->concurrency, (long long)plan->orders,
           (long long)plan->quantity, plan->quantity == 1 ? "" : "s", first->instances,
           first->instances == 1 ? "" : "s");
    if (first->store != NULL)
        markup(out, " on one %s store", first->store);
    markup(out, ".</p>\n");
}

static void write_verdicts(FILE *out, const sale_result *results, size_t count)
{
    markup(out, "<div class='cards small'>\n");
    for (const sale_result *result = results; result < results + count; result++) {
        const char *word = result->verdict == SALE_UNCLEAR             ? "unclear"
                           : result->verdict == SALE_HELD              ? "exact"
                           : result->books.found[FINDING_OVERSOLD] > 0 ? "oversold"
                                                                       : "miscounted";
        markup(out, "<article class='card'>\n<h3><code>--lock %s</code> ", result->lock);
        page_badge(out, tone_of(result), word);
        markup(out, "</h3>\n");
        if (result->audited)
            markup(out, "<p class='headline'><b>%lld</b> sold of %lld</p>\n",
                   (long long)result->books.sold, (long long)result->books.stock);
        markup(out, "<p>%s</p>\n</article>\n", result->sentence);
    }
    markup(out, "</div>\n");
}

static void write_chart(FILE *out, const char *title, const char *note, const bar *bars,
                        size_t count, double limit)
{
    markup(out, "<section class='card%s'>\n<h3>%s</h3>\n<p class='note'>%s</p>\n",
           limit > 0 ? " wide" : "", title, note);
    bar_chart(out, title, bars, count, limit);
    markup(out, "</section>\n");
}

static void write_sold(FILE *out, const sale_result *results, size_t count, bar *bars)
{
    for (size_t i = 0; i < count; i++) {
        const findings *books = &results[i].books;
        bars[i] = (bar){results[i].lock, "not audited", .value = (double)books->sold};
        if (books->found[FINDING_OVERSOLD] > 0)
            snprintf(bars[i].figure, sizeof bars[i].figure, "%lld sold, %lld too many",
                     (long long)books->sold, (long long)books->found[FINDING_OVERSOLD]);
        else if (results[i].audited)
            snprintf(bars[i].figure, sizeof bars[i].figure, "%lld sold", (long long)books->sold);
    }
    write_chart(out, "Sold against stock",
                "The upright line is the stock. Hatched units were sold and did not exist.", bars,
                count, (double)results->plan.stock);
}

static bar measured(const char *label, double value, int decimals, const char *unit)
{
    bar made = {.label = label, .value = value, .pale = label == NULL};
    snprintf(made.figure, sizeof made.figure, "%.*f %s", decimals, value, unit);
    return made;
}

static void write_speed(FILE *out, const sale_result *results, size_t count, bar *bars)
{
    for (size_t i = 0; i < count; i++)
        bars[i] = measured(results[i].lock, results[i].told.orders_per_second, 0, "orders/s");
    write_chart(out, "Throughput",
                "Orders answered a second, sold or sold out. Longer is better. A shop can be "
                "faster with a lock than without, when one hold serves all the orders that wait.",
                bars, count, 0);
    for (size_t i = 0; i < count; i++) {
        bars[2 * i] = measured(results[i].lock, results[i].told.p50_ms, 1, "ms, p50");
        bars[2 * i + 1] = measured(NULL, results[i].told.p99_ms, 1, "ms, p99");
    }
    write_chart(out, "Latency",
                "Half of the orders were answered within p50, and 99 in 100 within p99. Shorter is "
                "better.",
                bars, 2 * count, 0);
}

static void write_figure(FILE *out, bool known, double value, bool whole)
{
    if (!known)
        markup(out, "<td>–</td>");
    else if (whole)
        markup(out, "<td>%.0f</td>", value);
    else
        markup(out, "<td>%.1f</td>", value);
}

static void write_table(FILE *out, const sale_result *results, size_t count)
{
    markup(out,
           "<section class='card wide'>\n<h3>All figures</h3>\n"
           "<div class='scrolls' tabindex='0'><table class='figures'>\n<thead><tr><th>lock</th>"
           "<th>accepted</th><th>refused</th><th>unknown</th><th>left</th><th>oversold</th>"
           "<th>orders/s</th><th>p50 ms</th><th>p99 ms</th><th>per hold</th></tr></thead>\n");
    for (const sale_result *result = results; result < results + count; result++) {
        markup(out, "<tr><th scope='row'><code>%s</code></th>", result->lock);
        write_figure(out, true, (double)result->told.accepted, true);
        write_figure(out, true, (double)result->told.refused, true);
        write_figure(out, true, (double)result->told.unknown, true);
        write_figure(out, result->audited, (double)result->books.left, true);
        write_figure(out, result->audited, (double)result->books.found[FINDING_OVERSOLD], true);
        write_figure(out, true, result->told.orders_per_second, true);
        write_figure(out, true, result->told.p50_ms, false);
        write_figure(out, true, result->told.p99_ms, false);
        write_figure(out, result->orders_per_hold >= 0, result->orders_per_hold, false);
        markup(out, "</tr>\n");
    }
    markup(out, "</table></div>\n<p class='note'>An unknown order may or may not have been placed. "
                "Per hold is how many orders one hold of the lock served, on average.</p>\n"
                "</section>\n");
}

bool compare_page_write(const char *path, const sale_result *results, size_t count, cause *why)
{
    bar *bars = calloc(2 * count, sizeof *bars);
    if (bars == NULL) {
        cause_set(why, "cannot write %s: out of memory", path);
        return false;
    }
    FILE *out =
        page_open(path, "stocklock compare", "The same sale under each lock",
                  "Many buyers want the same item at once. Each order reads the stock, "
                  "checks it and writes it back, so two orders that read at the same moment "
                  "can sell one unit twice.",
                  why);
    if (out != NULL) {
        write_setting(out, results);
        write_verdicts(out, results, count);
        markup(out, "<div class='cards'>\n");
        write_sold(out, results, count, bars);
        write_speed(out, results, count, bars);
        write_table(out, results, count);
        markup(out, "</div>\n");
    }
    free(bars);
    return out != NULL && page_close(out, path, why);
}
