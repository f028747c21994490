/* stocklock compare: the same sale under each lock, each in a private shop of its own. */
#include "loadtest/commands.h"
#include "loadtest/options.h"
#include "loadtest/report/compare_page.h"
#include "loadtest/report/page.h"
#include "loadtest/sale/output.h"

typedef struct {
    sale_plan plan;
    shop_choice shop;
    bool redis_store, json;
    const char *report;
    size_t modes[MATRIX_MODES], mode_count;
} comparison;

static comparison parse(int argc, char **argv)
{
    comparison wanted = {.plan = {.sku = "widget", .stock = DEFAULT_STOCK, SALE_DEFAULTS},
                         .shop = SHOP_DEFAULTS};
    const char *locks = "off,on";
    const flag flags[] = {
        {"lock", "MODES", "some of off,local,v1,...,v6,on,atomic, or all", .text = &locks},
        {"stock", "N", "units on sale", .number = &wanted.plan.stock, .min = 0, .max = MOST_UNITS},
        {"sku", "SKU", "the item's name", .text = &wanted.plan.sku},
        SALE_FLAGS(wanted.plan),
        SHOP_FLAGS(wanted.shop),
        {"report", "FILE", "also write an HTML page", .text = &wanted.report},
        {"json", NULL, "print JSON instead of the table", .on = &wanted.json},
        {0},
    };
    const flag_set set = {
        .command = "stocklock compare",
        .about = "Starts a private Redis and instances, runs the same sale under each lock, and\n"
                 "checks what buyers were told against the store. Exits with 1 if a safe mode\n"
                 "(on, atomic) broke its promise, and with 3 if a run could not tell.",
        .flags = flags};
    flags_parse(&set, argc, argv);
    wanted.plan.sku = options_sku(&set, wanted.plan.sku);
    wanted.mode_count = options_choose(&set, &lock_menu, locks, wanted.modes);
    wanted.redis_store = options_store_is_redis(&set, wanted.shop.store);
    options_check_writable(&set, "--report", wanted.report);
    return wanted;
}

static sale_result sell_under(const comparison *wanted, const matrix_mode *mode)
{
    rig *r = rig_open();
    rig_shop_options options = options_for_shop(r, &wanted->shop, wanted->redis_store, mode->name);
    rig_shop *shop = rig_shop_start(r, &options);
    sale_result result = sale_run(shop->instances, shop->count, &wanted->plan);
    result.store = wanted->redis_store ? "Redis" : "SQLite";
    rig_close(r);
    return result;
}

/* An unsafe mode is expected to break. */
static sale_verdict overall_verdict(const comparison *wanted, const sale_result *results)
{
    sale_verdict verdict = SALE_HELD;
    for (size_t i = 0; i < wanted->mode_count; i++) {
        if (results[i].verdict == SALE_BROKE && matrix_modes[wanted->modes[i]].safe)
            return SALE_BROKE;
        if (results[i].verdict == SALE_UNCLEAR)
            verdict = SALE_UNCLEAR;
    }
    return verdict;
}

static void print_as_json(const sale_result *results, size_t count, sale_verdict verdict)
{
    cJSON *json = rig_need(cJSON_CreateObject());
    cJSON_AddStringToObject(json, "verdict", sale_verdict_name(verdict));
    cJSON *runs = cJSON_AddArrayToObject(json, "runs");
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(runs, sale_as_json(&results[i]));
    print_json(json);
}

static void print_for_people(const comparison *wanted, const sale_result *results)
{
    sale_print_table(stdout, results, wanted->mode_count);
    for (size_t i = 0; i < wanted->mode_count; i++) {
        if (results[i].verdict == SALE_HELD && !matrix_modes[wanted->modes[i]].safe) {
            printf(
                "Only on and atomic are safe: 'stocklock matrix --lock %s' shows what breaks %s.\n",
                results[i].lock, results[i].lock);
            return;
        }
    }
}

int compare_main(int argc, char **argv)
{
    comparison wanted = parse(argc, argv);
    sale_result results[MATRIX_MODES];
    for (size_t i = 0; i < wanted.mode_count; i++)
        results[i] = sell_under(&wanted, &matrix_modes[wanted.modes[i]]);

    sale_verdict verdict = overall_verdict(&wanted, results);
    if (wanted.json)
        print_as_json(results, wanted.mode_count, verdict);
    else
        print_for_people(&wanted, results);
    if (wanted.report == NULL)
        return (int)verdict;

    cause why;
    if (!compare_page_write(wanted.report, results, wanted.mode_count, &why))
        return report_failed("compare", &why, (int)verdict);
    report_announce(wanted.report, wanted.json);
    return (int)verdict;
}
