#include "loadtest/bench/cycles.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <lockcore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"

enum {
    WARM_UP_MS = 200,
    CACHE_LINE = 64
};

static const char delete_if_mine[] =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

/* What one lock protects. Atomic only so that a broken lock gives a wrong count and no worse. */
typedef struct {
    alignas(CACHE_LINE) _Atomic int64_t count;
    _Atomic uint64_t token;
} guarded;

typedef struct {
    alignas(CACHE_LINE) int64_t timed;
    int64_t cycles, stale_tokens;
    bench_waits waits;
} tally;

/* Shared by all processes of a run. */
typedef struct {
    _Atomic int64_t timed_from; /* 0 until all are ready */
    guarded guarded[BENCH_WORKERS_MAX];
    tally tallies[BENCH_WORKERS_MAX];
} arena;

typedef struct {
    const bench_cycles *run;
    arena *shared;
    pthread_t thread;
    int index;
    char name[28];

    lockcore_client *client; /* the process's; NULL in the bare loop */
    lockcore_lock *lock;

    redisContext *connection; /* the bare loop has one a thread */
    char script[48];
    char owner[48];
} worker;

static _Noreturn void give_up(const char *why)
{
    fputs(why, stderr);
    _exit(EXIT_FAILURE);
}

static redisReply *answered(const worker *self, redisReply *reply)
{
    if (reply == NULL || reply->type == REDIS_REPLY_ERROR)
        give_up(reply == NULL ? self->connection->errstr : reply->str);
    return reply;
}

static void connect_bare(worker *self)
{
    self->connection = redisConnect("127.0.0.1", self->run->redis_port);
    if (self->connection == NULL || self->connection->err != 0)
        give_up("cannot connect to Redis");
    redisReply *reply =
        answered(self, redisCommand(self->connection, "SCRIPT LOAD %s", delete_if_mine));
    snprintf(self->script, sizeof self->script, "%s", reply->str);
    freeReplyObject(reply);
}

static void acquire(worker *self, int64_t cycle)
{
    if (self->client != NULL) {
        if (lockcore_acquire(self->client, self->name, RIG_PATIENCE_MS, &self->lock) != LOCKCORE_OK)
            give_up(lockcore_last_error());
        return;
    }
    snprintf(self->owner, sizeof self->owner, "%d-%" PRId64, self->index, cycle);
    redisReply *reply = answered(
        self, redisCommand(self->connection, "SET %s %s NX PX 10000", self->name, self->owner));
    if (reply->type != REDIS_REPLY_STATUS)
        give_up("the bare loop found its own lock taken");
    freeReplyObject(reply);
}

static void release(worker *self)
{
    if (self->client == NULL)
        freeReplyObject(answered(self, redisCommand(self->connection, "EVALSHA %s 1 %s %s",
                                                    self->script, self->name, self->owner)));
    else if (lockcore_release(self->lock) != LOCKCORE_OK)
        give_up(lockcore_last_error());
}

/* Returns when the hold began. */
static int64_t use_the_lock(const worker *self, guarded *data, tally *mine)
{
    int64_t count = atomic_load_explicit(&data->count, memory_order_relaxed);
    int64_t granted_at = clock_now();
    int64_t work = self->run->trial->work_ms * NS_PER_MS;
    while (work > 0 && clock_now() < granted_at + work)
        continue;
    if (self->client != NULL) {
        uint64_t token = lockcore_token(self->lock);
        mine->stale_tokens += atomic_exchange(&data->token, token) >= token;
    }
    atomic_store_explicit(&data->count, count + 1, memory_order_relaxed);
    return granted_at;
}

static void *cycle(void *argument)
{
    worker *self = argument;
    tally *mine = &self->shared->tallies[self->index];
    guarded *data = &self->shared->guarded[self->run->trial->one_lock ? 0 : self->index];
    int64_t from = self->shared->timed_from;
    int64_t until = from + self->run->settings->seconds * NS_PER_S;
    for (int64_t asked_at; (asked_at = clock_now()) < until; mine->cycles++) {
        acquire(self, mine->cycles);
        int64_t granted_at = use_the_lock(self, data, mine);
        release(self);
        if (granted_at < from)
            continue;
        mine->timed += granted_at < until;
        bench_waits_add(&mine->waits, (granted_at - asked_at) / NS_PER_US, 1);
    }
    return NULL;
}

/* The argument is this process's share of the workers. */
static int run_process(void *argument)
{
    worker *workers = argument;
    const bench_cycles *run = workers->run;
    int threads = run->trial->threads;
    char url[32];
    snprintf(url, sizeof url, "redis://127.0.0.1:%d", run->redis_port);
    lockcore_client *client = NULL;
    if (run->trial->task == BENCH_LOCKCORE && lockcore_open(url, NULL, &client) != LOCKCORE_OK)
        give_up(lockcore_last_error());
    for (int i = 0; i < threads; i++) {
        workers[i].client = client;
        if (client == NULL)
            connect_bare(&workers[i]);
    }
    puts("ready");
    fflush(stdout);
    while (workers->shared->timed_from == 0)
        clock_sleep_ms(1);

    for (int i = 0; i < threads; i++)
        if (pthread_create(&workers[i].thread, NULL, cycle, &workers[i]) != 0)
            give_up("cannot start a thread");
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        redisFree(workers[i].connection);
    }
    lockcore_close(client);
    return EXIT_SUCCESS;
}

static void sum_up(bench_cycles *run, const arena *shared)
{
    for (int i = 0; i < BENCH_WORKERS_MAX; i++) {
        const tally *each = &shared->tallies[i];
        run->timed[i] = each->timed;
        run->cycles += each->cycles;
        run->stale_tokens += each->stale_tokens;
        run->counted += shared->guarded[i].count;
        bench_waits_merge(&run->waits, &each->waits);
    }
}

bool bench_cycle_in_c(bench_cycles *run, cause *why)
{
    const bench_trial *trial = run->trial;
    arena *shared = rig_shared_memory(run->rig, sizeof *shared);
    worker workers[BENCH_WORKERS_MAX];
    for (int i = 0; i < BENCH_WORKERS_MAX; i++) {
        workers[i] = (worker){.run = run, .shared = shared, .index = i};
        snprintf(workers[i].name, sizeof workers[i].name, "bench-%d", trial->one_lock ? 0 : i);
    }
    rig_process *processes[BENCH_WORKERS_MAX];
    int count = trial->processes;
    for (int i = 0; i < count; i++) {
        processes[i] = rig_fork(run->rig, run_process, &workers[i * trial->threads]);
        rig_await_text(processes[i], "ready");
    }
    shared->timed_from = clock_after_ms(WARM_UP_MS);
    if (!bench_await_workers(run, processes, count, shared->timed_from, why))
        return false;
    sum_up(run, shared);
    return true;
}

bool bench_await_workers(const bench_cycles *run, rig_process *const *processes, int count,
                         int64_t timed_from, cause *why)
{
    clock_sleep_until(timed_from + run->settings->seconds * NS_PER_S);
    for (int i = 0; i < count; i++) {
        if (rig_wait(processes[i]) != 0) {
            cause_set(why, "a worker failed: %s", rig_errors(processes[i]));
            return false;
        }
    }
    return true;
}
