#include "loadtest/matrix/director.h"

#include <inttypes.h>
#include <signal.h>

#include "common/clock.h"
#include "loadtest/matrix/cues.h"
#include "loadtest/matrix/probe.h"
#include "loadtest/matrix/witness.h"

#define SHOP "matrix"
#define SKU "widget"

enum {
    ENDLESS_MS = 60000,
    TICK_MS = 5
};

typedef struct {
    rig_pending *reply;
    event_kind stop_at; /* EVENT_KINDS for nowhere */
    int link;           /* while the order is stopped */
} staged_order;

struct director {
    const take_plan *plan;
    rig_shop *shop;
    cue_sockets *cues;
    lock_probe *probe;
    witness witness;
    staged_order orders[BUYERS];
    int64_t deadline;
    take_quality quality;
    cause *why;
};

static bool spoiled(const director *self)
{
    return self->quality == TAKE_SPOILED;
}

static void downgrade(director *self, take_quality quality, const char *why)
{
    if (quality <= self->quality)
        return;
    self->quality = quality;
    cause_set(self->why, "%s", why);
}

static order_progress *progress(director *self, buyer_id buyer)
{
    return &self->witness.orders[buyer];
}

static rig_instance *instance_of(director *self, buyer_id buyer)
{
    return self->shop->instances[progress(self, buyer)->instance];
}

static void record(director *self, event_kind kind, buyer_id buyer, int64_t detail)
{
    witness_record(&self->witness, (matrix_event){clock_now(), kind, buyer, detail});
}

static sighting look(director *self, buyer_id locker)
{
    sighting now = probe_look(self->probe);
    witness_lock(&self->witness, &now, locker);
    return now;
}

static void follow_cue(director *self, const cue *told)
{
    event_kind kind = told->event.kind;
    buyer_id buyer = witness_cue(&self->witness, told->instance, told->event);
    if (buyer != NOBODY && (kind == EVENT_LOCKED || kind == EVENT_RELEASED))
        look(self, kind == EVENT_LOCKED ? buyer : NOBODY);

    if (buyer != NOBODY && kind == self->orders[buyer].stop_at) {
        self->orders[buyer].stop_at = EVENT_KINDS;
        self->orders[buyer].link = told->link;
        progress(self, buyer)->stopped = true;
        return;
    }
    if (buyer != NOBODY && (kind == EVENT_RELEASING || kind == EVENT_GAP))
        progress(self, buyer)->passed_at = clock_now();
    cue_pass(told->link);
}

static void collect_answers(director *self)
{
    for (buyer_id buyer = BUYER_A; buyer < BUYERS; buyer++) {
        if (self->orders[buyer].reply == NULL || progress(self, buyer)->finished)
            continue;
        const rig_reply *reply = rig_http_wait_ms(self->orders[buyer].reply, 0);
        if (reply != NULL) {
            progress(self, buyer)->finished = true;
            record(self, EVENT_ANSWERED, buyer, reply->status);
        }
    }
}

/* Lets the world go on for a moment. False once the take is spoiled. */
static bool advance(director *self)
{
    if (clock_now() > self->deadline)
        downgrade(self, TAKE_SPOILED, "The time limit passed.");
    if (spoiled(self))
        return false;
    cue told;
    if (cues_next(self->cues, TICK_MS, &told))
        follow_cue(self, &told);
    else if (progress(self, BUYER_A)->lock.held)
        look(self, NOBODY);
    collect_answers(self);
    return true;
}

static rig_pending *send_request(rig_instance *instance, const char *method, const char *path,
                                 const char *body)
{
    return rig_http_start(instance->rig, (rig_request){.method = method,
                                                       .url = instance->url,
                                                       .path = path,
                                                       .body = body,
                                                       .timeout_ms = ENDLESS_MS});
}

/* For the director's own requests. They go to B, which no fault strikes. NULL unless it worked. */
static const rig_reply *ask(director *self, const char *method, const char *path, const char *body)
{
    if (spoiled(self))
        return NULL;
    rig_pending *pending = send_request(self->shop->instances[BUYER_B], method, path, body);
    const rig_reply *reply;
    while ((reply = rig_http_wait_ms(pending, 0)) == NULL && advance(self)) {
    }
    if (reply == NULL || reply->status / 100 == 2)
        return reply;
    downgrade(
        self, TAKE_SPOILED,
        rig_format(self->shop->rig, "%s %s got %d: %s", method, path, reply->status, reply->body));
    return NULL;
}

void step_order(director *self, buyer_id buyer)
{
    if (spoiled(self))
        return;
    progress(self, buyer)->phase = ORDER_OUTSIDE;
    record(self, EVENT_ORDERED, buyer, 0);
    self->orders[buyer].reply =
        send_request(instance_of(self, buyer), "POST", "/orders", "{\"sku\":\"" SKU "\"}");
}

void step_order_until(director *self, buyer_id buyer, event_kind point)
{
    bool lacks_point = point == EVENT_GAP && !self->plan->mode->release_has_gap;
    self->orders[buyer].stop_at = lacks_point ? EVENT_RELEASING : point;
    step_order(self, buyer);
}

void step_strike(director *self, buyer_id buyer, event_kind fault)
{
    order_progress *order = progress(self, buyer);
    while (!order->stopped && !order->finished && advance(self)) {
    }
    if (!order->stopped)
        downgrade(self, TAKE_SPOILED, "An order was answered before it came to its stop.");
    if (spoiled(self))
        return;
    if (fault == EVENT_FROZEN)
        rig_freeze(instance_of(self, buyer)->process);
    if (fault == EVENT_KILLED) {
        rig_kill(instance_of(self, buyer)->process);
        order->finished = true;
    }
    record(self, fault, buyer, 0);
    look(self, NOBODY);
    if (self->plan->mode->kept >= KEPT_IN_PLAIN_KEY && !order->lock.held)
        downgrade(self, TAKE_SPOILED, "The lock was gone before the fault struck.");
}

void step_resume(director *self, buyer_id buyer)
{
    if (spoiled(self))
        return;
    record(self, EVENT_RESUMED, buyer, 0);
    rig_thaw(instance_of(self, buyer)->process);
    progress(self, buyer)->stopped = false;
    progress(self, buyer)->passed_at = clock_now();
    cue_pass(self->orders[buyer].link);
    self->orders[buyer].link = NO_LINK;
}

bool step_await_lapse(director *self, int leases)
{
    const order_progress *holder = progress(self, BUYER_A);
    int64_t until = clock_after_ms(leases * holder->lease_ms);
    while (holder->lock.held && holder->lock.expires_at != CLOCK_NEVER &&
           holder->lock.seen_at < until && advance(self)) {
    }
    return !holder->lock.held;
}

void step_await_answer(director *self, buyer_id buyer)
{
    while (!progress(self, buyer)->finished && advance(self)) {
    }
}

void step_await_answer_or_wait(director *self, buyer_id buyer)
{
    while (!progress(self, buyer)->finished && !progress(self, buyer)->waiting && advance(self)) {
    }
}

void step_restart_redis(director *self)
{
    if (spoiled(self))
        return;
    record(self, EVENT_REDIS_RESTARTED, NOBODY, 0);
    rig_redis_wipe(self->shop->redis);
    progress(self, BUYER_A)->lock.held = false;
}

void step_shut_down(director *self, buyer_id buyer)
{
    rig_process *process = instance_of(self, buyer)->process;
    rig_signal(process, SIGTERM);
    while (rig_wait_ms(process, 0) == RIG_STILL_RUNNING && advance(self)) {
    }
}

void step_look_before(director *self)
{
    self->witness.seen->before = look(self, NOBODY);
}

void step_look_after(director *self)
{
    self->witness.seen->after = look(self, NOBODY);
}

static int64_t paced(const take_plan *plan, int64_t ms)
{
    return ms > 0 ? ms * plan->pace : ENDLESS_MS;
}

static void start_instance(director *self, buyer_id buyer)
{
    rig *r = self->shop->rig;
    const stage_setting *setting = self->plan->setting;
    int64_t lease_ms = paced(self->plan, buyer == BUYER_A ? setting->lease_ms : 0);
    int64_t wait_ms = paced(self->plan, setting->wait_ms[buyer]);
    rig_shop_add(self->shop,
                 RIG_LIST("--shop", SHOP, "--batch", "1", "--lease-ms",
                          rig_format(r, "%" PRId64, lease_ms), "--wait-ms",
                          rig_format(r, "%" PRId64, wait_ms), "--stage",
                          cues_path(self->cues, buyer),
                          buyer == BUYER_A && setting->nested ? "--stage-nested" : NULL));
    self->orders[buyer] = (staged_order){.stop_at = EVENT_KINDS, .link = NO_LINK};
    progress(self, buyer)->instance = setting->one_instance ? BUYER_A : buyer;
    progress(self, buyer)->lease_ms = lease_ms;
}

static void stock_the_shelf(director *self)
{
    ask(self, "PUT", "/stock/" SKU,
        rig_format(self->shop->rig, "{\"quantity\":%" PRId64 "}", self->plan->setting->stock));
    /* The reply does not wait for the release. */
    while (look(self, NOBODY).held && advance(self)) {
    }
}

static void audit(director *self)
{
    const rig_reply *reply = ask(self, "GET", "/audit?sku=" SKU, NULL);
    if (reply != NULL) {
        self->witness.seen->sold = rig_reply_number(reply, "items.0.sold");
        self->witness.seen->available = rig_reply_number(reply, "items.0.available");
    }
}

static bool watchdog_missed_its_turn(const matrix_mode *mode, const evidence *seen)
{
    return mode->has_watchdog && evidence_find(seen, EVENT_STALLED, BUYER_A) != NULL &&
           (evidence_find(seen, EVENT_LAPSED, BUYER_A) != NULL ||
            evidence_find(seen, EVENT_REMOVED, BUYER_A) != NULL);
}

take_quality director_stage(const take_plan *plan, evidence *seen, cause *why)
{
    rig *r = rig_open();
    director self = {.plan = plan, .why = why, .cues = cues_open(r)};
    self.witness = (witness){.seen = seen, .mode = plan->mode, .nested = plan->setting->nested};
    self.shop = rig_shop_start(r, &(rig_shop_options){.instances = -1,
                                                      .lock = plan->mode->name,
                                                      .redis_store = plan->redis_store});
    self.probe = probe_open(self.shop, plan->mode->kept, "stocklock:" SHOP ":" SKU);
    start_instance(&self, BUYER_A);
    start_instance(&self, BUYER_B);
    *seen =
        (evidence){.stock = plan->setting->stock, .lease_ms = progress(&self, BUYER_A)->lease_ms};

    self.deadline = clock_after_ms(paced(plan, plan->setting->limit_ms));
    stock_the_shelf(&self);
    plan->steps(&self);
    audit(&self);
    if (watchdog_missed_its_turn(plan->mode, seen))
        downgrade(&self, TAKE_DOUBTFUL, "A lease ended although its watchdog was free to run.");
    if (self.witness.overflowed)
        downgrade(&self, TAKE_SPOILED, "There were too many events to record.");

    for (buyer_id buyer = BUYER_A; buyer < BUYERS; buyer++) {
        rig_kill(self.shop->instances[buyer]->process);
        if (self.orders[buyer].link != NO_LINK)
            cue_pass(self.orders[buyer].link);
    }
    rig_close(r);
    return self.quality;
}
