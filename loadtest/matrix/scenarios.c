#include "loadtest/matrix/scenarios.h"

enum {
    LEASE_MS = 400,
    LIMIT_MS = 6000,
    LEASES_OF_DELAY = 3
};

#define SOLD_ONCE "the last unit is sold exactly once"
#define SUCCESSOR_KEEPS_LOCK "B's lock is still in Redis after A's release"

static void finish_both(director *d)
{
    step_resume(d, BUYER_A);
    step_await_answer(d, BUYER_A);
    step_await_answer(d, BUYER_B);
}

static void race_for_the_last_unit(director *d)
{
    step_order_until(d, BUYER_A, EVENT_READ);
    step_strike(d, BUYER_A, EVENT_STALLED);
    step_order(d, BUYER_B);
    step_await_answer_or_wait(d, BUYER_B);
    finish_both(d);
}

static const scenario threads = {
    .name = "threads",
    .fault = "Two orders meet in one instance",
    .staging = "One unit is left. Order A reads the stock and stalls. Order B comes to the same "
               "instance and goes as far as it can. Then A goes on.",
    .passes_if = SOLD_ONCE,
    .setting = {.stock = 1, .one_instance = true, .limit_ms = LIMIT_MS},
    .steps = race_for_the_last_unit,
    .judge = judge_sales,
};

static const scenario instances = {
    .name = "instances",
    .fault = "Two orders meet in two instances",
    .staging = "One unit is left. Instance A reads the stock and stalls. Instance B takes an order "
               "and goes as far as it can. Then A goes on.",
    .passes_if = SOLD_ONCE,
    .setting = {.stock = 1, .limit_ms = LIMIT_MS},
    .steps = race_for_the_last_unit,
    .judge = judge_sales,
};

static void kill_the_holder(director *d)
{
    step_order_until(d, BUYER_A, EVENT_READ);
    step_strike(d, BUYER_A, EVENT_KILLED);
    step_look_before(d);
    step_order(d, BUYER_B);
    step_await_answer(d, BUYER_B);
    step_look_after(d);
}

static const scenario crash = {
    .name = "crash",
    .fault = "The holder dies",
    .staging = "Instance A locks, reads the stock and is killed. Instance B takes an order, and is "
               "willing to wait four leases for the lock.",
    .passes_if = "B sells the unit",
    .setting = {.stock = 1,
                .lease_ms = LEASE_MS,
                .wait_ms[BUYER_B] = 4 * LEASE_MS,
                .limit_ms = LIMIT_MS},
    .steps = kill_the_holder,
    .judge = judge_recovery,
};

/* A has written before it is frozen, and there is a unit for each: only the release is on trial. */
static void release_late(director *d, event_kind frozen_at)
{
    step_order_until(d, BUYER_A, frozen_at);
    step_strike(d, BUYER_A, EVENT_FROZEN);
    bool lapsed = step_await_lapse(d, LEASES_OF_DELAY);
    step_order_until(d, BUYER_B, EVENT_READ);
    if (!lapsed) { /* B can only come in behind A */
        step_await_answer_or_wait(d, BUYER_B);
        step_resume(d, BUYER_A);
    }
    step_strike(d, BUYER_B, EVENT_STALLED);
    step_look_before(d);
    if (lapsed)
        step_resume(d, BUYER_A);
    step_await_answer(d, BUYER_A);
    step_shut_down(d, BUYER_A);
    step_look_after(d);
    step_resume(d, BUYER_B);
    step_await_answer(d, BUYER_B);
}

static void freeze_before_the_release(director *d)
{
    release_late(d, EVENT_RELEASING);
}

static const scenario steal = {
    .name = "steal",
    .fault = "The holder releases late",
    .staging = "Instance A writes, and is frozen before its release until its lease is over. "
               "Instance B takes the lock and stalls with it. Then A wakes and releases.",
    .passes_if = SUCCESSOR_KEEPS_LOCK,
    .needs = KEPT_IN_PLAIN_KEY,
    .setting = {.stock = 2, .lease_ms = LEASE_MS, .limit_ms = LIMIT_MS},
    .steps = freeze_before_the_release,
    .judge = judge_successor,
};

static void freeze_inside_the_release(director *d)
{
    release_late(d, EVENT_GAP);
}

static const scenario gap = {
    .name = "gap",
    .fault = "The lease ends in the middle of the release",
    .staging = "Instance A writes, and is frozen between the GET and the DEL of its release (or "
               "just before a release of one command) until its lease is over. Instance B takes "
               "the lock and stalls with it. Then A wakes.",
    .passes_if = SUCCESSOR_KEEPS_LOCK,
    .needs = KEPT_IN_PLAIN_KEY,
    .setting = {.stock = 2, .lease_ms = LEASE_MS, .limit_ms = LIMIT_MS},
    .steps = freeze_inside_the_release,
    .judge = judge_successor,
};

static void order_alone(director *d)
{
    step_order(d, BUYER_A);
    step_await_answer(d, BUYER_A);
}

static const scenario nested = {
    .name = "nested",
    .fault = "The holder locks again",
    .staging = "There is one order and no rival. Placing the order takes the lock, and deducting "
               "the stock takes it again.",
    .passes_if = "the second acquire succeeds and the unit is sold",
    .needs = KEPT_IN_PROCESS,
    .setting = {.stock = 1, .nested = true, .wait_ms[BUYER_A] = LEASE_MS, .limit_ms = LIMIT_MS},
    .steps = order_alone,
    .judge = judge_reentry,
};

static void outstay_the_lease(director *d, event_kind fault)
{
    step_order_until(d, BUYER_A, EVENT_READ);
    step_strike(d, BUYER_A, fault);
    bool lapsed = step_await_lapse(d, LEASES_OF_DELAY);
    step_order(d, BUYER_B);
    if (lapsed)
        step_await_answer(d, BUYER_B);
    else
        step_await_answer_or_wait(d, BUYER_B);
    finish_both(d);
}

static void stall_the_thread(director *d)
{
    outstay_the_lease(d, EVENT_STALLED);
}

static const scenario slow = {
    .name = "slow",
    .fault = "The work outlasts the lease",
    .staging = "One unit is left. Instance A reads the stock, and that one thread stalls until its "
               "lease is over, or for three leases. Instance B takes an order and goes as far as "
               "it can. Then A goes on.",
    .passes_if = SOLD_ONCE,
    .setting = {.stock = 1, .lease_ms = LEASE_MS, .limit_ms = LIMIT_MS},
    .steps = stall_the_thread,
    .judge = judge_sales,
};

static void freeze_the_process(director *d)
{
    outstay_the_lease(d, EVENT_FROZEN);
}

static const scenario long_pause = {
    .name = "pause",
    .fault = "The whole process freezes",
    .staging =
        "One unit is left. Instance A reads the stock and is frozen, watchdog and all, until "
        "its lease is over. Instance B takes an order and goes as far as it can. Then A "
        "wakes.",
    .passes_if = SOLD_ONCE,
    .setting = {.stock = 1, .lease_ms = LEASE_MS, .limit_ms = LIMIT_MS},
    .steps = freeze_the_process,
    .judge = judge_sales,
};

static void wipe_the_lock_server(director *d)
{
    step_order_until(d, BUYER_A, EVENT_READ);
    step_strike(d, BUYER_A, EVENT_STALLED);
    step_restart_redis(d);
    step_order(d, BUYER_B);
    step_await_answer(d, BUYER_B);
    finish_both(d);
}

static const scenario amnesia = {
    .name = "amnesia",
    .fault = "Redis forgets the lock",
    .staging = "One unit is left. Instance A reads the stock and stalls. The lock server is killed "
               "and comes back empty. Instance B takes an order. Then A goes on.",
    .passes_if = SOLD_ONCE,
    .setting = {.stock = 1, .limit_ms = LIMIT_MS},
    .steps = wipe_the_lock_server,
    .judge = judge_sales,
};

const scenario *const matrix_scenarios[MATRIX_SCENARIOS] = {
    &threads, &instances, &crash, &steal, &gap, &nested, &slow, &long_pause, &amnesia};
