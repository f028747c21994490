#include "loadtest/bench/shop_trials.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "loadtest/bench/cpu.h"

extern const char embedded_loadtest_orders_lua[];

enum {
    INSTANCES = 4,
    EMPTY_STORE_ITEMS = 1000,
    ORDERS_TO_READ = 10000, /* even an "empty" store needs some for that */
    CANCELS_A_SECOND = 10000,
    CART_LINES = 3, /* as in requests.lua */
    LIST_READERS = 16,
    START_UPS = 5
};

/* One run of a trial. */
typedef struct {
    const bench_settings *settings;
    const bench_trial *trial;
    bench_store *store;
    rig_shop *shop;
    bench_told told;
    bench_sample sample;
} shop_run;

static bench_load orders_load(const shop_run *run)
{
    int64_t items = run->trial->spread ? run->store->items : 1;
    return (bench_load){.script = embedded_loadtest_orders_lua,
                        .arguments = {items > 1 ? "sku=item" : "sku=item-1",
                                      rig_format(run->shop->rig, "items=%" PRId64, items),
                                      run->trial->task == BENCH_KEYED_ORDERS ? "keys=1" : "keys=0"},
                        .connections = run->trial->connections,
                        .seconds = run->settings->seconds};
}

static bench_load other_load(const shop_run *run, const char *kind)
{
    bench_load load = bench_store_load(run->store, run->shop->rig, kind, run->store->ids_file, 0);
    load.connections = run->trial->connections;
    load.seconds = run->settings->seconds;
    return load;
}

/* A rate counts only if every request did what the trial is about. */
static void expect_refusals(shop_run *run, bench_answers answers, int64_t expected)
{
    if (answers.answered == 0 || answers.failed > 0 || answers.refused != expected)
        bench_sample_fault(&run->sample, BENCH_SPOILED,
                           "%" PRId64 " requests were answered, %" PRId64
                           " of them refused, and %" PRId64 " failed",
                           answers.answered, answers.refused, answers.failed);
}

/* Runs the load and takes its figures. A request that succeeds sells `units`. */
static bench_answers time_load(shop_run *run, bench_load load, int units)
{
    bench_answers answers = bench_wrk_run(run->shop, &load);
    run->sample.figures[BENCH_RATE] = answers.per_second;
    run->sample.figures[BENCH_P99_MS] = answers.p99_ms;
    run->sample.figures[BENCH_LONGEST_MS] = answers.longest_ms;
    /* wrk hangs up with a request under way on each connection, and cannot tell a 504 from a 503.
     */
    run->told =
        (bench_told){.confirmed = units * (answers.answered - answers.refused),
                     .unanswered = units * (load.connections + answers.failed + answers.refused)};
    return answers;
}

static void time_successes(shop_run *run, bench_load load, int units)
{
    expect_refusals(run, time_load(run, load, units), 0);
}

static void time_sold_out(shop_run *run)
{
    rig_put_stock(run->shop->instances[0], "item-1", 1);
    run->store->sold +=
        rig_call(run->shop->instances[0], "POST", "/orders", "{\"sku\":\"item-1\"}")->status == 201;
    bench_answers answers = time_load(run, orders_load(run), 0);
    expect_refusals(run, answers, answers.answered);
    if (rig_shop_metric(run->shop, "stocklock_orders_total{outcome=\"out_of_stock\"}") <
        (double)answers.refused)
        bench_sample_fault(&run->sample, BENCH_SPOILED, "not every refusal was for lack of stock");
}

static void time_orders_beside(shop_run *run, const char *kind, int connections)
{
    bench_load load = other_load(run, kind);
    load.connections = connections;
    load.seconds += RIG_PATIENCE_MS / 1000;
    bench_wrk readers = bench_wrk_start(run->shop, &load);
    time_successes(run, orders_load(run), 1);
    bench_wrk_interrupt(&readers);
    bench_answers answers = bench_wrk_finish(&readers);
    if (answers.saw_unbalanced_audit)
        bench_sample_fault(&run->sample, BENCH_BROKEN, "an audit during the sale did not balance");
    if (answers.refused > 0)
        bench_sample_fault(&run->sample, BENCH_SPOILED, "%" PRId64 " reads were refused",
                           answers.refused);
}

static void time_cancels(shop_run *run)
{
    int64_t count = CANCELS_A_SECOND * (run->settings->seconds < 10 ? run->settings->seconds : 10);
    const char *ids_file = bench_store_place(run->store, run->shop, count);
    bench_load load = bench_store_load(run->store, run->shop->rig, "cancel", ids_file, count);
    load.connections = run->trial->connections;
    bench_answers answers = time_load(run, load, 0);
    expect_refusals(run, answers, 0);
    run->told = (bench_told){.confirmed = -count, .unanswered = answers.refused};
}

/* By curl, so that reading the answer as JSON is no part of the time. */
static void time_audit(shop_run *run)
{
    rig *r = run->shop->rig;
    rig_result curl =
        rig_run(r,
                RIG_LIST("curl", "--disable", "--noproxy", "*", "-fsS", "-o", "/dev/null", "-w",
                         "%{time_total}", rig_format(r, "%s/audit", run->shop->instances[0]->url)),
                RIG_LIST("LC_ALL=C"));
    run->sample.figures[BENCH_TIME_MS] = 1000 * strtod(curl.output, NULL);
    if (curl.status != 0)
        bench_sample_fault(&run->sample, BENCH_SPOILED, "%s", curl.errors);
}

/* The rig's own wait for an instance polls too coarsely for this. */
static void time_start_up(shop_run *run)
{
    rig_instance *instance = run->shop->instances[0];
    int64_t spent = 0;
    for (int i = 0; i < START_UPS; i++) {
        rig_terminate(instance->process);
        int64_t started = clock_now();
        instance->process = rig_spawn(instance->rig, instance->arguments, NULL);
        while (strstr(rig_errors(instance->process), "listening on") == NULL) {
            if (!rig_running(instance->process) ||
                clock_now() - started > RIG_PATIENCE_MS * NS_PER_MS)
                rig_fail("stocklockd did not start:\n%s", rig_errors(instance->process));
            clock_sleep_until(clock_now() + 200 * NS_PER_US);
        }
        spent += clock_now() - started;
    }
    run->sample.figures[BENCH_TIME_MS] = (double)spent / NS_PER_MS / START_UPS;
}

static double peak_megabytes(const rig_instance *instance)
{
    static const char field[] = "VmHWM:";
    FILE *status =
        fopen(rig_format(instance->rig, "/proc/%d/status", rig_pid(instance->process)), "re");
    if (status == NULL)
        return NAN;
    double kibibytes = NAN;
    for (char line[256]; fgets(line, sizeof line, status) != NULL;)
        if (strncmp(line, field, strlen(field)) == 0)
            kibibytes = strtod(line + strlen(field), NULL);
    fclose(status);
    return kibibytes * 1024 / 1e6;
}

/* After a sale, since that is what might leave something running. */
static void time_idleness(shop_run *run)
{
    time_successes(run, orders_load(run), 1);
    clock_sleep_ms(1000);
    run->sample.figures[BENCH_CPU_PERCENT] = bench_cpu_percent_over(
        rig_pid(run->shop->instances[0]->process), run->settings->seconds * 1000);
}

static void perform(shop_run *run)
{
    switch (run->trial->task) {
    case BENCH_SOLD_OUT:
        time_sold_out(run);
        break;
    case BENCH_ORDERS_IN_AUDITS:
        time_orders_beside(run, "audit", 1);
        break;
    case BENCH_ORDERS_IN_LISTS:
        time_orders_beside(run, "list-orders", LIST_READERS);
        break;
    case BENCH_CARTS:
        time_successes(run, other_load(run, "cart"), CART_LINES);
        break;
    case BENCH_CANCELS:
        time_cancels(run);
        break;
    case BENCH_READ_STOCK:
        time_successes(run, other_load(run, "read-stock"), 0);
        break;
    case BENCH_READ_ORDERS:
        time_successes(run, other_load(run, "read-order"), 0);
        break;
    case BENCH_LIST_STOCK:
        time_successes(run, other_load(run, "list-stock"), 0);
        break;
    case BENCH_LIST_ORDERS:
        time_successes(run, other_load(run, "list-orders"), 0);
        break;
    case BENCH_AUDIT:
        time_audit(run);
        break;
    case BENCH_START_UP:
        time_start_up(run);
        break;
    case BENCH_MEMORY:
        time_successes(run, orders_load(run), 1);
        run->sample.figures[BENCH_MEGABYTES] = peak_megabytes(run->shop->instances[0]);
        break;
    case BENCH_IDLE:
        time_idleness(run);
        break;
    default:
        time_successes(run, orders_load(run), 1);
    }
}

static bench_store *full_store_for(bench_full_stores *full, const bench_trial *trial)
{
    return trial->redis_store ? &full->redis : &full->sqlite;
}

void bench_full_stores_prepare(bench_full_stores *self, const bench_settings *settings,
                               const bench_trial *trial)
{
    bench_store *store = full_store_for(self, trial);
    if (!trial->full || store->location != NULL)
        return;
    fprintf(stderr, "Filling a %s store with %" PRId64 " items and %" PRId64 " orders\n",
            trial->redis_store ? "Redis" : "SQLite", settings->items, settings->orders);
    if (self->rig == NULL)
        self->rig = rig_open();
    *store = bench_store_make(self->rig, trial->redis_store, settings->items, settings->orders);
}

void bench_full_stores_close(bench_full_stores *self)
{
    if (self->rig != NULL)
        rig_close(self->rig);
}

static bench_store empty_store_for(rig *r, const bench_trial *trial)
{
    bool one_item = trial->task <= BENCH_SOLD_OUT && !trial->spread;
    bool reads_orders = trial->task == BENCH_READ_ORDERS || trial->task == BENCH_LIST_ORDERS;
    return bench_store_make(r, trial->redis_store, one_item ? 1 : EMPTY_STORE_ITEMS,
                            reads_orders ? ORDERS_TO_READ : 0);
}

bench_sample bench_run_shop_trial(const bench_settings *settings, const bench_trial *trial,
                                  bench_full_stores *full)
{
    rig *r = rig_open();
    bench_store empty = trial->full ? (bench_store){0} : empty_store_for(r, trial);
    shop_run run = {.settings = settings,
                    .trial = trial,
                    .store = trial->full ? full_store_for(full, trial) : &empty,
                    .sample = bench_sample_blank()};
    bool one_instance = trial->task >= BENCH_AUDIT;
    run.shop = rig_shop_start(
        r, &(rig_shop_options){.instances = one_instance ? 1 : INSTANCES,
                               .store = run.store->location,
                               .flags = trial->batch_one ? RIG_LIST("--batch", "1") : NULL});
    perform(&run);
    /* The fence would hide a broken lock from the audit. */
    if (rig_shop_metric(run.shop, "stocklock_fence_refusals_total") > 0)
        bench_sample_fault(&run.sample, BENCH_SPOILED,
                           "the fence refused commits, in a run without faults");
    bench_store_audit(run.store, run.shop, run.told, &run.sample);
    rig_close(r);
    return run.sample;
}
