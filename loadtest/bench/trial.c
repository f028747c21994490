#include "loadtest/bench/trial.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

bench_sample bench_sample_blank(void)
{
    bench_sample sample = {.state = BENCH_SOUND};
    for (int figure = 0; figure < BENCH_FIGURES; figure++)
        sample.figures[figure] = NAN;
    return sample;
}

void bench_sample_fault(bench_sample *self, bench_state state, const char *format, ...)
{
    if (state <= self->state)
        return;
    self->state = state;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->why.text, sizeof self->why.text, format, arguments);
    va_end(arguments);
}

void bench_trial_describe(const bench_trial *trial, char *text, size_t size)
{
    static const char *const tasks[] = {[BENCH_ORDERS] = "orders",
                                        [BENCH_KEYED_ORDERS] = "orders with keys",
                                        [BENCH_SOLD_OUT] = "orders after selling out",
                                        [BENCH_ORDERS_IN_AUDITS] = "orders during audits",
                                        [BENCH_ORDERS_IN_LISTS] = "orders during lists",
                                        [BENCH_CARTS] = "carts",
                                        [BENCH_CANCELS] = "cancels",
                                        [BENCH_READ_STOCK] = "reads of an item",
                                        [BENCH_READ_ORDERS] = "reads of an order",
                                        [BENCH_LIST_STOCK] = "pages of items",
                                        [BENCH_LIST_ORDERS] = "pages of orders",
                                        [BENCH_AUDIT] = "audit",
                                        [BENCH_START_UP] = "start-up",
                                        [BENCH_MEMORY] = "memory",
                                        [BENCH_IDLE] = "idle instance",
                                        [BENCH_LOCKCORE] = "lockcore",
                                        [BENCH_BARE_LOOP] = "bare loop",
                                        [BENCH_SEMAPHORE] = "redis-semaphore",
                                        [BENCH_HELD_LOCKS] = "held locks",
                                        [BENCH_LOCKCORE_RUN] = "lockcore run"};
    if (trial->task < BENCH_LOCKCORE)
        snprintf(text, size, "%s, %d connection%s, %s%s%s%s", tasks[trial->task],
                 trial->connections, trial->connections == 1 ? "" : "s",
                 trial->redis_store ? "Redis" : "SQLite", trial->full ? ", full" : "",
                 trial->spread ? ", all items" : "", trial->batch_one ? ", --batch 1" : "");
    else if (trial->processes > 0)
        snprintf(text, size, "%s, %d x %d workers%s%s", tasks[trial->task], trial->processes,
                 trial->threads, trial->one_lock ? ", one lock" : "",
                 trial->work_ms > 0 ? ", with work" : "");
    else
        snprintf(text, size, "%s", tasks[trial->task]);
}
