#include "loadtest/bench/goals.h"

#include <stdio.h>
#include <string.h>

/* Reference figures for two cores: one order a hold and one commit an order, behind an ideal lock.
 * They stand in for a `--batch 1` that does worse, so that a slow baseline flatters no ratio. */
#define REFERENCE_HOT_RATE 2800
#define REFERENCE_HOT_P99_MS 119
#define REFERENCE_SPREAD_RATE 1800
#define REFERENCE_SINGLE_RATE 2100

/* clang-format off */
#define CROWD(...) {.connections = 256, .task = __VA_ARGS__}
#define SINGLE(...) {.connections = 1, .task = __VA_ARGS__}
#define ONE_THREAD(library) {library, .processes = 1, .threads = 1}
#define OWN_LOCKS(library) {library, .processes = 1, .threads = 64}
#define ONE_LOCK(library) {library, .processes = 4, .threads = 16, .one_lock = 1}
#define WITH_WORK(library) {library, .processes = 4, .threads = 1, .one_lock = 1, .work_ms = 1}
#define VERSUS(name) .against = (name)
#define GOAL(how, much) .relation = BENCH_##how, .target = (much)

static const bench_goal orders[] = {
    {"hot", "256 connections, one item", BENCH_RATE, CROWD(BENCH_ORDERS),
     CROWD(BENCH_ORDERS, .batch_one = 1), VERSUS("--batch 1"), GOAL(AT_LEAST, 12),
     REFERENCE_HOT_RATE},
    {"hot", "  p99", BENCH_P99_MS, CROWD(BENCH_ORDERS),
     CROWD(BENCH_ORDERS, .batch_one = 1), VERSUS("--batch 1"), GOAL(UNDER, 0.2),
     REFERENCE_HOT_P99_MS},
    {"spread", "256 connections, 1,000 items", BENCH_RATE, CROWD(BENCH_ORDERS, .spread = 1),
     CROWD(BENCH_ORDERS, .spread = 1, .batch_one = 1), VERSUS("--batch 1"), GOAL(AT_LEAST, 8),
     REFERENCE_SPREAD_RATE},
    {"single", "one connection", BENCH_RATE, SINGLE(BENCH_ORDERS),
     SINGLE(BENCH_ORDERS, .batch_one = 1), VERSUS("--batch 1"), GOAL(AT_LEAST, 0.8),
     REFERENCE_SINGLE_RATE},
    {"redis-hot", "Redis store, one item", BENCH_RATE, CROWD(BENCH_ORDERS, .redis_store = 1),
     CROWD(BENCH_ORDERS), VERSUS("SQLite"), GOAL(AT_LEAST, 1)},
    {"redis-spread", "Redis store, 1,000 items", BENCH_RATE,
     CROWD(BENCH_ORDERS, .spread = 1, .redis_store = 1),
     CROWD(BENCH_ORDERS, .spread = 1), VERSUS("SQLite"), GOAL(AT_LEAST, 1)},
    {"redis-single", "Redis store, one connection", BENCH_RATE,
     SINGLE(BENCH_ORDERS, .redis_store = 1), SINGLE(BENCH_ORDERS), VERSUS("SQLite"),
     GOAL(AT_LEAST, 1)},
    {"keys", "with idempotency keys", BENCH_RATE, CROWD(BENCH_KEYED_ORDERS),
     CROWD(BENCH_ORDERS), VERSUS("plain"), GOAL(AT_LEAST, 0.7)},
    {"sold-out", "after the item has sold out", BENCH_RATE, CROWD(BENCH_SOLD_OUT),
     CROWD(BENCH_ORDERS), VERSUS("plain"), GOAL(ABOVE, 1)},
    {.load = NULL}};

static const bench_goal locks[] = {
    {"one-thread", "one thread", BENCH_RATE, ONE_THREAD(BENCH_LOCKCORE),
     ONE_THREAD(BENCH_BARE_LOOP), VERSUS("bare loop"), GOAL(AT_LEAST, 1.1)},
    {"one-thread", "", BENCH_RATE, ONE_THREAD(BENCH_LOCKCORE),
     ONE_THREAD(BENCH_SEMAPHORE), VERSUS("redis-semaphore")},
    {"own-locks", "64 threads, own locks", BENCH_RATE, OWN_LOCKS(BENCH_LOCKCORE),
     OWN_LOCKS(BENCH_SEMAPHORE), VERSUS("redis-semaphore"), GOAL(AT_LEAST, 2)},
    {"own-locks", "", BENCH_RATE, OWN_LOCKS(BENCH_LOCKCORE),
     OWN_LOCKS(BENCH_BARE_LOOP), VERSUS("bare loop"), GOAL(AT_LEAST, 2.5)},
    {"one-lock", "4 x 16 threads, one lock", BENCH_RATE, ONE_LOCK(BENCH_LOCKCORE),
     ONE_THREAD(BENCH_BARE_LOOP), VERSUS("1-thread bare loop"), GOAL(AT_LEAST, 2.5)},
    {"one-lock", "", BENCH_RATE, ONE_LOCK(BENCH_LOCKCORE),
     ONE_LOCK(BENCH_SEMAPHORE), VERSUS("redis-semaphore"), GOAL(AT_LEAST, 5)},
    {"one-lock", "  p99 wait", BENCH_P99_MS, ONE_LOCK(BENCH_LOCKCORE), GOAL(UNDER, 10)},
    {"one-lock", "  least share of the mean", BENCH_LEAST_SHARE, ONE_LOCK(BENCH_LOCKCORE),
     GOAL(AT_LEAST, 0.5)},
    {"work", "4 processes, 1 ms of work", BENCH_RATE, WITH_WORK(BENCH_LOCKCORE),
     WITH_WORK(BENCH_SEMAPHORE), VERSUS("redis-semaphore"), GOAL(AT_LEAST, 1)},
    {"work", "  p99 wait", BENCH_P99_MS, WITH_WORK(BENCH_LOCKCORE), GOAL(UNDER, 6)},
    {.load = NULL}};

#define FULL_AND_EMPTY(...) CROWD(__VA_ARGS__, .full = 1), CROWD(__VA_ARGS__), VERSUS("empty")
#define BESIDE(other) \
    CROWD(other, .full = 1), CROWD(BENCH_ORDERS, .full = 1), VERSUS("undisturbed")

/* Each of these is run on both stores. */
static const bench_goal on_each_store[] = {
    {"hot", "orders, one item", BENCH_RATE, FULL_AND_EMPTY(BENCH_ORDERS), GOAL(AT_LEAST, 0.7)},
    {"spread", "orders, all items", BENCH_RATE, FULL_AND_EMPTY(BENCH_ORDERS, .spread = 1),
     GOAL(AT_LEAST, 0.7)},
    {"in-audits", "orders during audits, p99", BENCH_P99_MS, BESIDE(BENCH_ORDERS_IN_AUDITS)},
    {"in-audits", "  longest", BENCH_LONGEST_MS, BESIDE(BENCH_ORDERS_IN_AUDITS)},
    {"in-lists", "orders during lists, p99", BENCH_P99_MS, BESIDE(BENCH_ORDERS_IN_LISTS)},
    {"carts", "carts of 3 lines", BENCH_RATE, FULL_AND_EMPTY(BENCH_CARTS)},
    {"cancels", "cancels", BENCH_RATE, FULL_AND_EMPTY(BENCH_CANCELS)},
    {"read-stock", "reads of an item", BENCH_RATE, FULL_AND_EMPTY(BENCH_READ_STOCK)},
    {"read-orders", "reads of an order", BENCH_RATE, FULL_AND_EMPTY(BENCH_READ_ORDERS)},
    {"list-stock", "pages of 100 items", BENCH_RATE, FULL_AND_EMPTY(BENCH_LIST_STOCK)},
    {"list-orders", "pages of 100 orders", BENCH_RATE, FULL_AND_EMPTY(BENCH_LIST_ORDERS)},
    {"audit", "/audit", BENCH_TIME_MS, SINGLE(BENCH_AUDIT, .full = 1), SINGLE(BENCH_AUDIT),
     VERSUS("empty")},
    {"start-up", "start-up", BENCH_TIME_MS, {BENCH_START_UP, .full = 1}, {.task = BENCH_START_UP},
     VERSUS("empty")},
    {"memory", "1,000 connections, full", BENCH_MEGABYTES,
     {BENCH_MEMORY, .connections = 1000, .spread = 1, .full = 1}, GOAL(UNDER, 32)},
    {"idle", "an idle instance", BENCH_CPU_PERCENT, CROWD(BENCH_IDLE), GOAL(UNDER, 0.5)},
    {.load = NULL}};

static const bench_goal without_a_store[] = {
    {"lockcore-run", "lockcore run NAME -- true", BENCH_TIME_MS,
     .ours = {.task = BENCH_LOCKCORE_RUN}},
    {"held-locks", "10,000 held locks", BENCH_CPU_PERCENT, {.task = BENCH_HELD_LOCKS},
     GOAL(UNDER, 5)},
    {.load = NULL}};
/* clang-format on */

static bench_goal *add_goals(bench_goal *out, const bench_goal *from, const char *table,
                             const char *prefix, bool redis_store)
{
    for (; from->load != NULL; from++, out++) {
        *out = *from;
        out->table = table;
        snprintf(out->row, sizeof out->row, "%.12s%.19s", prefix, from->row);
        if (redis_store)
            out->ours.redis_store = out->theirs.redis_store = 1;
    }
    return out;
}

static size_t all_goals(bench_goal *out)
{
    _Static_assert(sizeof orders + sizeof locks + 2 * sizeof on_each_store +
                           sizeof without_a_store <=
                       BENCH_GOALS_MAX * sizeof(bench_goal),
                   "raise BENCH_GOALS_MAX");
    bench_goal *end = add_goals(out, orders, "orders", "", false);
    end = add_goals(end, locks, "locks", "", false);
    end = add_goals(end, on_each_store, "wide", "wide-sqlite-", false);
    end = add_goals(end, on_each_store, "wide", "wide-redis-", true);
    end = add_goals(end, without_a_store, "wide", "", false);
    return (size_t)(end - out);
}

static bool is_word(const char *text, const char *word, size_t length)
{
    return strlen(text) == length && memcmp(text, word, length) == 0;
}

size_t bench_goals_choose(const char *names, bench_goal out[BENCH_GOALS_MAX], cause *why)
{
    static const char separators[] = ", \t";
    size_t count = all_goals(out);
    bool chosen[BENCH_GOALS_MAX] = {false};
    cause_set(why, "no row is named");
    for (size_t length; *(names += strspn(names, separators)) != '\0'; names += length) {
        length = strcspn(names, separators);
        bool known = false;
        for (size_t i = 0; i < count; i++)
            if (is_word(out[i].row, names, length) || is_word(out[i].table, names, length))
                chosen[i] = known = true;
        if (!known) {
            cause_set(why, "there is no row or table '%.*s'", (int)length, names);
            return 0;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (chosen[i])
            out[kept++] = out[i];
    return kept;
}
