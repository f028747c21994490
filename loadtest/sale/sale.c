#include "loadtest/sale/sale.h"

#include <inttypes.h>
#include <string.h>

#include "common/clock.h"
#include "loadtest/matrix/modes.h"
#include "loadtest/sale/progress.h"
#include "loadtest/sale/rush.h"
#include "loadtest/sale/verdict.h"

enum {
    ANSWER_TIMEOUT_MS = 30000
};

/* Metrics, summed over the instances. */
typedef struct {
    double orders, holds, held_changes, fence_refusals;
} meter_reading;

static const matrix_mode *mode_named(const char *name)
{
    for (size_t i = 0; i < MATRIX_MODES; i++)
        if (strcmp(matrix_modes[i].name, name) == 0)
            return &matrix_modes[i];
    return NULL;
}

static meter_reading read_meters(rig_instance *const *instances, int count)
{
    meter_reading sum = {0};
    for (int i = 0; i < count; i++) {
        const rig_reply *page = rig_call(instances[i], "GET", "/metrics", NULL);
        sum.orders += rig_metric_in(page->body, "stocklock_orders_total");
        sum.holds += rig_metric_in(page->body, "stocklock_batch_size_count");
        sum.held_changes += rig_metric_in(page->body, "stocklock_batch_size_sum");
        sum.fence_refusals += rig_metric_in(page->body, "stocklock_fence_refusals_total");
        rig_reply_free(page);
    }
    return sum;
}

/* The meters speak of this sale only if they counted just its orders. Behind a balancer, after a
 * restart or beside other buyers they do not. */
static void take_meters(sale_result *result, const meter_reading *before,
                        const meter_reading *after)
{
    double orders = after->orders - before->orders, holds = after->holds - before->holds;
    if (orders < (double)(result->told.accepted + result->told.out_of_stock) ||
        orders > (double)result->told.sent || holds <= 0)
        return;
    result->fence_refusals = (int64_t)(after->fence_refusals - before->fence_refusals);
    const matrix_mode *mode = mode_named(result->lock);
    if (mode != NULL && mode->kept != KEPT_NOWHERE)
        result->orders_per_hold = (after->held_changes - before->held_changes) / holds;
}

static bool learn_lock(sale_result *result, rig_instance *const *instances, cause *why)
{
    for (int i = 0; i < result->instances; i++) {
        const rig_reply *reply = rig_call(instances[i], "GET", "/healthz", NULL);
        const matrix_mode *mode = mode_named(rig_reply_text(reply, "lock"));
        if (mode == NULL)
            return books_explain(why, "GET /healthz", instances[i], reply);
        bool mixed = i > 0 && strcmp(result->lock, mode->name) != 0;
        snprintf(result->lock, sizeof result->lock, "%s", mixed ? "mixed" : mode->name);
    }
    return true;
}

static bool stock_item(const sale_result *result, rig_instance *const *instances, cause *why)
{
    rig *r = instances[0]->rig;
    const char *path = rig_format(r, "/stock/%s", rig_escape(r, result->plan.sku));
    if (result->plan.stock != SALE_KEEP_STOCK) {
        const char *body = rig_format(r, "{\"quantity\":%" PRId64 "}", result->plan.stock);
        const rig_reply *reply = rig_call(instances[0], "PUT", path, body);
        if (reply->status != 200 && reply->status != 201)
            return books_explain(why, "PUT /stock", instances[0], reply);
    }
    for (int i = 0; i < result->instances; i++) {
        const rig_reply *reply = rig_call(instances[i], "GET", path, NULL);
        if (reply->status == 200)
            continue;
        if (reply->status != 404)
            return books_explain(why, "GET /stock", instances[i], reply);
        if (i == 0)
            cause_set(why, "%s has no such item; --stock would create it", instances[i]->url);
        else
            cause_set(why, "%s does not share its store with %s", instances[i]->url,
                      instances[0]->url);
        return false;
    }
    return true;
}

static void show_progress(void *context, const history *so_far)
{
    const sale_result *result = context;
    progress_show(result->lock, (int64_t)so_far->count, result->plan.orders, "orders");
}

static void sell(sale_result *result, rig_instance *const *instances, history *told)
{
    const sale_plan *plan = &result->plan;
    rush buyers = {.orders = plan->orders,
                   .quantity = plan->quantity,
                   .instances = result->instances,
                   .keys = plan->keys};
    meter_reading before = read_meters(instances, result->instances);
    if (plan->progress)
        show_progress(result, told);
    driver_run(&(driver_plan){.instances = instances,
                              .instance_count = result->instances,
                              .buyers = (int)plan->concurrency,
                              .stop_at = clock_after_ms(plan->seconds * 1000),
                              .timeout_ms = ANSWER_TIMEOUT_MS,
                              .workload = rush_next,
                              .workload_context = &buyers,
                              .tick = plan->progress ? show_progress : NULL,
                              .tick_context = result},
               told);
    if (plan->progress)
        progress_show(result->lock, (int64_t)told->count, plan->orders, "orders; checking");
    result->told = history_summarize(told);
    meter_reading after = read_meters(instances, result->instances);
    take_meters(result, &before, &after);
}

static sale_result empty_result(int count, const sale_plan *plan)
{
    return (sale_result){
        .plan = *plan, .instances = count, .orders_per_hold = -1, .fence_refusals = -1};
}

sale_result sale_not_begun(int count, const sale_plan *plan, const cause *why)
{
    sale_result result = empty_result(count, plan);
    verdict_reach(&result, why);
    return result;
}

sale_result sale_run(rig_instance *const *instances, int count, const sale_plan *plan)
{
    sale_result result = empty_result(count, plan);
    history told = {.skus = &plan->sku, .sku_count = 1};
    shop_books books = {0};
    cause why = {""};
    if (learn_lock(&result, instances, &why) && stock_item(&result, instances, &why) &&
        books_read_opening(&books, instances[0], &told, plan->shared, &why)) {
        sell(&result, instances, &told);
        for (int i = 0; i < count && !result.audited; i++)
            result.audited = books_read_closing(&books, instances[i], &told, &why);
    }
    if (result.audited)
        result.books = checker_judge(&told, &books);
    verdict_reach(&result, &why);
    if (plan->progress)
        progress_clear();
    books_free(&books);
    history_free(&told);
    return result;
}
