#include "loadtest/soak/soak.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "loadtest/soak/conclusion.h"
#include "loadtest/soak/shoppers.h"

enum {
    BUYER_TIMEOUT_MS = 2000,
    LOOK_EVERY_MS = 5,
    LOOKS_UNTIL_IDLE = 20
};

typedef struct {
    arena *arena;
    shoppers *crowd;
    soak_record record;
    driver_plan driving;
    pthread_t driver; /* owns record.told until it is joined */
    atomic_bool buyers_left;
} conductor;

static void *drive(void *argument)
{
    conductor *self = argument;
    driver_run(&self->driving, &self->record.told);
    self->buyers_left = true;
    return NULL;
}

static void let_buyers_in(conductor *self)
{
    self->crowd = shoppers_new((uint64_t)self->record.plan.seed, (int)self->record.plan.buyers);
    self->driving = (driver_plan){.instances = self->arena->shop->instances,
                                  .instance_count = SOAK_INSTANCES,
                                  .buyers = self->crowd->count,
                                  .stop_at = CLOCK_NEVER,
                                  .timeout_ms = BUYER_TIMEOUT_MS,
                                  .workload = shoppers_next,
                                  .workload_context = self->crowd};
    /* The driver reads the instances as it starts, and no fault comes before it has sold. */
    int error = pthread_create(&self->driver, NULL, drive, self);
    if (error != 0)
        rig_fail("cannot start a thread: %s", strerror(error));
}

static void note_violation(soak_record *record)
{
    if (record->violation_at == 0)
        record->violation_at = clock_now();
}

static bool all_alive(conductor *self)
{
    const char *death = arena_death(self->arena);
    if (death != NULL) {
        cause_set(&self->record.death, "%s", death);
        note_violation(&self->record);
    }
    return death == NULL;
}

/* The milliseconds until each instance had sold each item again, or -1. No fault strikes meanwhile:
 * a later kill or cut could mend what an earlier fault left stuck, and hide it. */
static int64_t await_selling(conductor *self)
{
    int64_t since = clock_now(), limit_ms = self->record.plan.resume_ms;
    int instance, item;
    while (all_alive(self)) {
        int64_t waited_ms = (clock_now() - since) / NS_PER_MS;
        if (shoppers_all_sold_since(self->crowd, since, &instance, &item))
            return waited_ms;
        if (waited_ms >= limit_ms) {
            cause_set(&self->record.stall,
                      "instance %d sold no %s for %" PRId64 " ms with every fault healed", instance,
                      soak_skus[item], limit_ms);
            note_violation(&self->record);
            break;
        }
        clock_sleep_ms(LOOK_EVERY_MS);
    }
    return -1;
}

/* The promise holds at every commit, so any look at the stock must bear it out. This finds a lost
 * update near its cause, and before another can cancel it out. */
static void look_at_stock(conductor *self)
{
    soak_record *record = &self->record;
    const rig_reply *reply = rig_call(self->arena->shop->instances[0], "GET", "/stock", NULL);
    const cJSON *item, *items = rig_json_at(reply->json, "items");
    cJSON_ArrayForEach (item, items) {
        int64_t available = rig_json_number(item, "available");
        int64_t sold = rig_json_number(item, "sold"), supplied = rig_json_number(item, "supplied");
        if (available < 0 || available + sold != supplied) {
            cause_set(&record->imbalance,
                      "an update was lost (%s had %" PRId64 " available and %" PRId64
                      " sold, of %" PRId64 " supplied)",
                      rig_json_text(item, "sku"), available, sold, supplied);
            note_violation(record);
            break;
        }
    }
    rig_reply_free(reply);
}

static rig_usage usage_of(const conductor *self, int instance)
{
    return rig_usage_of(rig_pid(self->arena->shop->instances[instance]->process));
}

static void take_stock_of_run(conductor *self)
{
    soak_record *record = &self->record;
    record->ended_at = clock_now();
    record->orders = self->crowd->orders;
    if (record->violation_at != 0)
        return;
    record->usage =
        rig_need(reallocarray(record->usage, record->usage_count + 1, sizeof *record->usage));
    usage_sample *sample = &record->usage[record->usage_count++];
    sample->at = record->ended_at;
    for (int i = 0; i < SOAK_SURVIVORS; i++)
        sample->survivors[i] = usage_of(self, i);
    look_at_stock(self);
}

static void play_round(conductor *self, const fault_round *round)
{
    soak_record *record = &self->record;
    struck_fault struck[MOST_FAULTS_A_ROUND];
    arena_strike(self->arena, round, record->plan.resume_ms, struck);
    int64_t resumed_ms = await_selling(self);
    record->faults = rig_need(
        reallocarray(record->faults, record->fault_count + round->count, sizeof *record->faults));
    for (size_t i = 0; i < round->count; i++)
        record->faults[record->fault_count++] = (soak_fault){struck[i], resumed_ms};
    take_stock_of_run(self);
}

static void play_rounds(conductor *self)
{
    soak_record *record = &self->record;
    const soak_plan *plan = &record->plan;
    schedule faults = schedule_start((uint64_t)plan->seed, plan->redis_store);
    await_selling(self);
    take_stock_of_run(self);
    while (record->violation_at == 0 && !soak_is_long_enough(record)) {
        fault_round round = schedule_next(&faults);
        play_round(self, &round);
        if (plan->go_on != NULL && !plan->go_on(plan->context, record))
            break;
    }
}

static void send_buyers_home(conductor *self)
{
    soak_record *record = &self->record;
    bool can_sell = record->death.text[0] == '\0' && record->stall.text[0] == '\0';
    int64_t deadline = clock_after_ms(record->plan.resume_ms);
    self->crowd->phase = SELLING_OUT;
    while (can_sell && !self->buyers_left && clock_now() < deadline)
        clock_sleep_ms(LOOK_EVERY_MS);
    self->crowd->phase = LEAVING;
    pthread_join(self->driver, NULL);
    record->ended_at = clock_now();
    record->orders = self->crowd->orders;
    shoppers_free(self->crowd);
}

static int64_t survivors_metric(const conductor *self, const char *name)
{
    int64_t sum = 0;
    for (int i = 0; i < SOAK_SURVIVORS; i++) {
        rig_instance *instance = self->arena->shop->instances[i];
        double value = rig_running(instance->process) ? rig_metric(instance, name) : 0;
        sum += value > 0 ? (int64_t)value : 0;
    }
    return sum;
}

/* An instance takes a moment to close what its clients have left. */
static void count_idle_descriptors(const conductor *self, int64_t counts[SOAK_SURVIVORS])
{
    for (int i = 0; i < SOAK_SURVIVORS; i++)
        counts[i] = INT64_MAX;
    for (int unchanged = 0; unchanged < LOOKS_UNTIL_IDLE; unchanged++) {
        for (int i = 0; i < SOAK_SURVIVORS; i++) {
            int64_t now = usage_of(self, i).descriptors;
            if (now < counts[i]) {
                counts[i] = now;
                unchanged = 0;
            }
        }
        clock_sleep_ms(LOOK_EVERY_MS);
    }
}

/* The instances' short wait holds for audits too, so a busy machine may need another try. */
static void close_books(conductor *self)
{
    soak_record *record = &self->record;
    int64_t deadline = clock_after_ms(record->plan.resume_ms);
    cause_set(&record->trouble, "no instance was left running");
    for (int i = 0; !record->audited && (i < SOAK_INSTANCES || clock_now() < deadline); i++) {
        rig_instance *instance = self->arena->shop->instances[i % SOAK_INSTANCES];
        if (rig_running(instance->process))
            record->audited =
                books_read_closing(&record->books, instance, &record->told, &record->trouble);
        if (!record->audited)
            clock_sleep_ms(LOOK_EVERY_MS);
    }
    if (record->audited)
        record->found = checker_judge(&record->told, &record->books);
}

/* Setting the stock twice does no harm. */
static bool try_to_open(conductor *self)
{
    soak_record *record = &self->record;
    rig_instance *first = self->arena->shop->instances[0];
    for (uint32_t item = 0; item < SOAK_ITEMS; item++) {
        const rig_reply *reply = rig_call(
            first, "PUT", rig_format(first->rig, "/stock/%s", soak_skus[item]),
            rig_format(first->rig, "{\"quantity\":%" PRId64 "}", soak_opening_stock(item)));
        if (reply->status != 200 && reply->status != 201)
            return books_explain(&record->trouble, "PUT /stock", first, reply);
    }
    return books_read_opening(&record->books, first, &record->told, false, &record->trouble);
}

soak_record soak_run(arena *shop, const soak_plan *plan)
{
    conductor self = {
        .arena = shop,
        .record = {.plan = *plan, .told = {.skus = soak_skus, .sku_count = SOAK_ITEMS}}};
    soak_record *record = &self.record;
    for (int64_t deadline = clock_after_ms(RIG_PATIENCE_MS); !try_to_open(&self);
         clock_sleep_ms(SOAK_LEASE_MS))
        if (clock_now() > deadline)
            rig_fail("cannot stock the shop: %s", record->trouble.text);

    count_idle_descriptors(&self, record->idle_descriptors_before);
    record->began_at = clock_now();
    let_buyers_in(&self);
    play_rounds(&self);
    send_buyers_home(&self);
    close_books(&self);
    count_idle_descriptors(&self, record->idle_descriptors_after);
    record->fence_refusals = survivors_metric(&self, "stocklock_fence_refusals_total");
    record->lock_losses = survivors_metric(&self, "stocklock_lock_losses_total");
    all_alive(&self);
    soak_conclude(record);
    return self.record;
}

void soak_free(soak_record *record)
{
    free(record->faults);
    free(record->usage);
    history_free(&record->told);
    books_free(&record->books);
}
