#include "loadtest/sale/output.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *heading[2];
    const char *member; /* in JSON */
    int decimals;
} column;

enum {
    COLUMNS = 10,
    LOCK_WIDTH = 4,
    GUTTER = 2
};

static const column columns[COLUMNS] = {
    {{"", "accepted"}, "accepted", 0},
    {{"", "refused"}, "refused", 0},
    {{"", "unknown"}, "unknown", 0},
    {{"", "left"}, "left", 0},
    {{"", "oversold"}, "oversold", 0},
    {{"", "orders/s"}, "orders_per_second", 0},
    {{"p50", "ms"}, "p50_ms", 1},
    {{"p99", "ms"}, "p99_ms", 1},
    {{"orders", "/hold"}, "orders_per_hold", 1},
    {{"fence", "refusals"}, "fence_refusals", 0},
};

static double if_known(bool known, double value)
{
    return known ? value : NAN;
}

/* NaN if it is not known. */
static double figure(const sale_result *result, size_t index)
{
    const history_figures *told = &result->told;
    bool timed = told->orders_per_second > 0;
    const double figures[COLUMNS] = {
        (double)told->accepted,
        (double)told->refused,
        (double)told->unknown,
        if_known(result->audited, (double)result->books.left),
        if_known(result->audited, (double)result->books.found[FINDING_OVERSOLD]),
        if_known(timed, told->orders_per_second),
        if_known(timed, told->p50_ms),
        if_known(timed, told->p99_ms),
        if_known(result->orders_per_hold >= 0, result->orders_per_hold),
        if_known(result->fence_refusals >= 0, (double)result->fence_refusals),
    };
    return figures[index];
}

typedef struct {
    char text[32];
} cell;

/* Rows 0 and 1 are the heading. */
static cell cell_at(const sale_result *results, size_t row, size_t index)
{
    cell out = {"-"};
    if (row < 2)
        snprintf(out.text, sizeof out.text, "%s", columns[index].heading[row]);
    else if (!isnan(figure(&results[row - 2], index)))
        snprintf(out.text, sizeof out.text, "%.*f", columns[index].decimals,
                 figure(&results[row - 2], index));
    return out;
}

static int wider(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_rows(FILE *out, const sale_result *results, size_t count)
{
    int lock_width = LOCK_WIDTH, widths[COLUMNS] = {0};
    for (size_t i = 0; i < count; i++)
        lock_width = wider(lock_width, results[i].lock);
    for (size_t row = 0; row < count + 2; row++)
        for (size_t i = 0; i < COLUMNS; i++)
            widths[i] = wider(widths[i], cell_at(results, row, i).text);
    for (size_t row = 0; row < count + 2; row++) {
        fprintf(out, "%-*s", lock_width, row == 0 ? "" : row == 1 ? "lock" : results[row - 2].lock);
        for (size_t i = 0; i < COLUMNS; i++)
            fprintf(out, "%*s", widths[i] + (i == 0 ? 1 : GUTTER), cell_at(results, row, i).text);
        fputc('\n', out);
    }
}

static void print_count(FILE *out, int64_t count, const char *noun, const char *rest)
{
    fprintf(out, "%" PRId64 " %s%s%s", count, noun, count == 1 ? "" : "s", rest);
}

static void print_heading(FILE *out, const sale_result *result)
{
    const sale_plan *plan = &result->plan;
    if (plan->stock != SALE_KEEP_STOCK)
        print_count(out, plan->stock, "unit", " of ");
    fprintf(out, "%s, ", plan->sku);
    print_count(out, plan->orders, "order", "");
    if (plan->quantity != 1)
        fprintf(out, " of %" PRId64, plan->quantity);
    fputs(" from ", out);
    print_count(out, plan->concurrency, "buyer", ", ");
    print_count(out, result->instances, result->store != NULL ? "instance" : "URL", "");
    if (result->store != NULL)
        fprintf(out, " on %s", result->store);
    fputs("\n\n", out);
}

void sale_print_table(FILE *out, const sale_result *results, size_t count)
{
    if (count > 1 || results->told.sent > 0) {
        print_heading(out, results);
        print_rows(out, results, count);
        fputc('\n', out);
    }
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s\n", results[i].sentence);
}

const char *sale_verdict_name(sale_verdict verdict)
{
    return verdict == SALE_HELD ? "held" : verdict == SALE_BROKE ? "broke" : "unclear";
}

/* cJSON prints NaN as null. */
static void add_number(cJSON *json, const char *name, double value)
{
    cJSON_AddNumberToObject(json, name, value == trunc(value) ? value : round(value * 1000) / 1000);
}

cJSON *sale_as_json(const sale_result *result)
{
    cJSON *json = rig_need(cJSON_CreateObject());
    cJSON_AddStringToObject(json, "lock", result->lock);
    cJSON_AddStringToObject(json, "verdict", sale_verdict_name(result->verdict));
    cJSON_AddStringToObject(json, "sentence", result->sentence);
    cJSON_AddStringToObject(json, "sku", result->plan.sku);
    if (result->store != NULL)
        cJSON_AddStringToObject(json, "store", result->store);
    add_number(json, "instances", result->instances);
    add_number(json, "concurrency", (double)result->plan.concurrency);
    add_number(json, "quantity", (double)result->plan.quantity);
    add_number(json, "orders", (double)result->told.sent);
    add_number(json, "seconds", result->told.seconds);
    add_number(json, "stock", if_known(result->audited, (double)result->books.stock));
    add_number(json, "sold", if_known(result->audited, (double)result->books.sold));
    for (size_t i = 0; i < COLUMNS; i++)
        add_number(json, columns[i].member, figure(result, i));
    add_number(json, "out_of_stock", (double)result->told.out_of_stock);
    add_number(json, "unknown_placed",
               if_known(result->audited, (double)result->books.unknown_placed));
    cJSON *found = cJSON_AddObjectToObject(json, "findings");
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        add_number(found, finding_name(kind),
                   if_known(result->audited, (double)result->books.found[kind]));
    return json;
}

void print_json(cJSON *json)
{
    char *text = rig_need(cJSON_PrintUnformatted(json));
    puts(text);
    fflush(stdout);
    cJSON_free(text);
    cJSON_Delete(json);
}
