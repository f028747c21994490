/* Performs faults on the arena, heals them, and notices an instance that died of one. */
#include <signal.h>
#include <string.h>
#include <utlist.h>

#include "common/clock.h"
#include "loadtest/soak/arena.h"

enum {
    SIGNALLED = 128
};

typedef struct {
    arena *arena;
    struck_fault *record;
    pthread_t thread;
} striker;

static void note_end(arena *self, int number, int status, const char *circumstance)
{
    cause *death = &self->seats[number].death;
    if (death->text[0] != '\0')
        return;
    if (status == RIG_STILL_RUNNING)
        cause_set(death, "instance %d ran on %s", number, circumstance);
    else if (status > SIGNALLED)
        cause_set(death, "instance %d died of signal %d %s", number, status - SIGNALLED,
                  circumstance);
    else
        cause_set(death, "instance %d exited with %d %s", number, status, circumstance);
}

static void check_alive(arena *self, int number)
{
    int status = rig_wait_ms(self->shop->instances[number]->process, 0);
    if (status != RIG_STILL_RUNNING)
        note_end(self, number, status, "without being told to stop");
}

const char *arena_death(arena *self)
{
    for (int i = 0; i < SOAK_INSTANCES; i++) {
        check_alive(self, i);
        if (self->seats[i].death.text[0] != '\0')
            return self->seats[i].death.text;
    }
    return NULL;
}

static void strike_instance(arena *self, const fault *what)
{
    rig_process *process = self->shop->instances[what->instance]->process;
    check_alive(self, what->instance);
    if (what->kind == FAULT_FREEZE)
        rig_freeze(process);
    else
        rig_signal(process, what->kind == FAULT_KILL ? SIGKILL : SIGTERM);
    clock_sleep_ms(what->lasts_ms);
    if (what->kind == FAULT_FREEZE)
        rig_thaw(process);
}

static void start_again(arena *self, const fault *what, int64_t patience_ms)
{
    rig_instance *instance = self->shop->instances[what->instance];
    bool killed = what->kind == FAULT_KILL;
    int status = rig_wait_ms(instance->process, killed ? RIG_PATIENCE_MS : patience_ms);
    if (status != (killed ? SIGNALLED + SIGKILL : 0))
        note_end(self, what->instance, status, killed ? "before it was killed" : "after SIGTERM");
    past_process *past = rig_allocate(self->rig, sizeof *past);
    past->process = instance->process;
    LL_APPEND(self->seats[what->instance].past, past);
    rig_instance_restart(instance);
}

static void fail_over(arena *self)
{
    self->lock_primary = rig_sentinel_failover(self->lock_group);
    for (int i = 0; i < SOAK_INSTANCES; i++)
        if (self->seats[i].lock_link != NULL)
            rig_proxy_retarget(self->seats[i].lock_link, rig_redis_port(self->lock_primary));
}

static void strike_server(rig_redis *server, const fault *what)
{
    rig_redis_kill(server);
    clock_sleep_ms(what->lasts_ms);
    if (what->kind == FAULT_LOCK_WIPE)
        rig_redis_wipe(server);
    else
        rig_redis_restart(server);
    /* A promoted node is started as the replica it once was: it has no file to remember in. */
    rig_redis_do(server, "REPLICAOF NO ONE");
}

static void strike_link(rig_proxy *link, rig_harm harm, const fault *what)
{
    if (harm == RIG_CUT && !what->hits_replies)
        rig_proxy_cut(link);
    else
        rig_proxy_add(link, (rig_fault){.harm = harm,
                                        .direction = what->hits_replies ? RIG_REPLY : RIG_REQUEST,
                                        .delay_ms = what->delay_ms,
                                        .every = true});
    clock_sleep_ms(what->lasts_ms);
    rig_proxy_restore(link);
}

static rig_harm harm_of(fault_kind kind)
{
    if (kind == FAULT_LOCK_DROP || kind == FAULT_STORE_DROP || kind == FAULT_STORE_OUTAGE)
        return RIG_DROP;
    return kind == FAULT_LOCK_DELAY || kind == FAULT_STORE_DELAY ? RIG_DELAY : RIG_CUT;
}

static void *strike(void *argument)
{
    const striker *job = argument;
    arena *self = job->arena;
    const fault *what = &job->record->what;
    clock_sleep_ms(what->after_ms);
    job->record->began_at = clock_now();
    switch (fault_kinds[what->kind].target) {
    case TARGET_INSTANCE:
        strike_instance(self, what);
        break;
    case TARGET_LOCK_SERVER:
        if (what->kind == FAULT_FAILOVER)
            fail_over(self);
        else
            strike_server(self->lock_primary, what);
        break;
    case TARGET_LOCK_LINK:
        strike_link(self->seats[what->instance].lock_link, harm_of(what->kind), what);
        break;
    case TARGET_STORE_SERVER:
        strike_server(self->store, what);
        break;
    case TARGET_STORE_LINK:
        strike_link(self->seats[what->instance].store_link, harm_of(what->kind), what);
        break;
    }
    job->record->healed_at = clock_now();
    return NULL;
}

void arena_strike(arena *self, const fault_round *round, int64_t patience_ms, struck_fault *struck)
{
    striker jobs[MOST_FAULTS_A_ROUND];
    for (size_t i = 0; i < round->count; i++) {
        struck[i].what = round->faults[i];
        jobs[i] = (striker){.arena = self, .record = &struck[i]};
        int error = pthread_create(&jobs[i].thread, NULL, strike, &jobs[i]);
        if (error != 0)
            rig_fail("cannot start a thread: %s", strerror(error));
    }
    for (size_t i = 0; i < round->count; i++)
        pthread_join(jobs[i].thread, NULL);

    /* Last, because an instance refuses to start while its lock server or store is out of reach. */
    for (size_t i = 0; i < round->count; i++) {
        if (fault_kinds[struck[i].what.kind].ends_instance) {
            start_again(self, &struck[i].what, patience_ms);
            struck[i].healed_at = clock_now();
        }
    }
}
