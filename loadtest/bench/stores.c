#include "loadtest/bench/stores.h"

#include <inttypes.h>

#include "common/clock.h"

extern const char embedded_loadtest_bench_requests_lua[];

enum {
    FILL_CONNECTIONS = 1000,
    /* A job that is slower than this is given up. */
    JOB_LEAST_PER_SECOND = 500,
    JOB_SLACK_SECONDS = 60,
    LONG_WAIT_MS = 600000
};

bench_load bench_store_load(const bench_store *self, rig *r, const char *kind, const char *ids_file,
                            int64_t count)
{
    return (bench_load){.script = embedded_loadtest_bench_requests_lua,
                        .arguments = {kind, rig_format(r, "%" PRId64, self->items), ids_file,
                                      rig_format(r, "%" PRId64, count)},
                        .connections = count < FILL_CONNECTIONS ? (int)count : FILL_CONNECTIONS,
                        .seconds = JOB_SLACK_SECONDS + count / JOB_LEAST_PER_SECOND,
                        .job_size = count};
}

static void run_job(const bench_store *self, rig_shop *shop, const char *kind, const char *ids_file,
                    int64_t count)
{
    bench_load load = bench_store_load(self, shop->rig, kind, ids_file, count);
    bench_answers answers = bench_wrk_run(shop, &load);
    if (answers.refused > 0)
        rig_fail("%" PRId64 " requests to %s were refused:\n%s", answers.refused, kind,
                 rig_errors(shop->instances[0]->process));
}

const char *bench_store_place(bench_store *self, rig_shop *shop, int64_t count)
{
    const char *ids_file =
        rig_write_file(shop->rig, rig_format(shop->rig, "ids-%d", shop->instances[0]->port), "");
    run_job(self, shop, "place", ids_file, count);
    self->sold += count;
    return ids_file;
}

static void stop_instances(rig_shop *shop)
{
    for (int i = 0; i < shop->count; i++)
        if (rig_terminate(shop->instances[i]->process) != 0)
            rig_fail("an instance did not stop cleanly:\n%s",
                     rig_errors(shop->instances[i]->process));
}

/* A rewrite that one run set off would take its time from the next. */
static void let_redis_settle(const bench_store *self)
{
    int64_t deadline = clock_after_ms(LONG_WAIT_MS);
    while (self->redis != NULL && rig_redis_info(self->redis, "aof_rewrite_in_progress") > 0 &&
           clock_now() < deadline)
        clock_sleep_ms(20);
}

bench_store bench_store_make(rig *owner, bool redis, int64_t items, int64_t orders)
{
    rig_shop *shop = rig_shop_start(
        owner, &(rig_shop_options){.redis_store = redis, .flags = RIG_LIST("--wait-ms", "30000")});
    bench_store store = {
        .location = shop->store, .redis = shop->store_redis, .items = items, .ids_file = ""};
    if (items == 1)
        rig_put_stock(shop->instances[0], "item-1", 1000000000);
    else
        run_job(&store, shop, "stock", "", items);
    if (orders > 0)
        store.ids_file = bench_store_place(&store, shop, orders);
    stop_instances(shop);
    rig_redis_kill(shop->redis);
    let_redis_settle(&store);
    return store;
}

void bench_store_audit(bench_store *self, rig_shop *shop, bench_told told, bench_sample *sample)
{
    stop_instances(shop);
    const rig_reply *reply = rig_http(shop->rig, (rig_request){.url = rig_shop_add(shop, NULL)->url,
                                                               .path = "/audit",
                                                               .timeout_ms = LONG_WAIT_MS});
    if (reply->status != 200)
        rig_fail("cannot audit the store: %d %s", reply->status, reply->body);
    stop_instances(shop);

    int64_t sold = 0;
    bool balanced = cJSON_GetArraySize(rig_json_at(reply->json, "items")) >= self->items;
    const cJSON *item;
    cJSON_ArrayForEach (item, rig_json_at(reply->json, "items")) {
        int64_t available = rig_json_number(item, "available"),
                its_sales = rig_json_number(item, "sold");
        balanced = balanced && available >= 0 &&
                   available + its_sales == rig_json_number(item, "supplied");
        sold += its_sales;
    }
    if (!balanced)
        bench_sample_fault(sample, BENCH_BROKEN, "the audit does not balance, or lacks items");
    bench_check_sales(sample, told, sold - self->sold);
    self->sold = sold;
    let_redis_settle(self);
}
