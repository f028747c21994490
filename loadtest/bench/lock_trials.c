#include "loadtest/bench/lock_trials.h"

#include <inttypes.h>
#include <lockcore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "loadtest/bench/cpu.h"
#include "loadtest/bench/cycles.h"
#include "loadtest/bench/judge.h"
#include "loadtest/rig/redis.h"

enum {
    HELD_LOCKS = 10000,
    /* A whole default lease: three rounds of renewals, without which no lock would be left. */
    HOLD_MS = 10000,
    COMMAND_RUNS = 50
};

static void time_cycles(bench_cycles *run, bench_sample *sample)
{
    cause why;
    bool in_node = run->trial->task == BENCH_SEMAPHORE;
    if (!(in_node ? bench_cycle_in_node : bench_cycle_in_c)(run, &why)) {
        bench_sample_fault(sample, BENCH_SPOILED, "%s", why.text);
        return;
    }
    if (run->counted != run->cycles)
        bench_sample_fault(sample, BENCH_BROKEN, "%" PRId64 " holds counted to %" PRId64,
                           run->cycles, run->counted);
    if (run->stale_tokens > 0)
        bench_sample_fault(sample, BENCH_BROKEN, "the token failed to grow %" PRId64 " times",
                           run->stale_tokens);

    int workers = run->trial->processes * run->trial->threads;
    int64_t timed = 0;
    for (int i = 0; i < workers; i++)
        timed += run->timed[i];
    sample->figures[BENCH_RATE] = (double)timed / (double)run->settings->seconds;
    sample->figures[BENCH_P99_MS] = bench_waits_percentile_ms(&run->waits, 99);
    sample->figures[BENCH_LONGEST_MS] = bench_waits_percentile_ms(&run->waits, 100);
    sample->figures[BENCH_LEAST_SHARE] = bench_least_share(run->timed, (size_t)workers);
}

static void time_renewals(rig *r, const char *url, bench_sample *sample)
{
    lockcore_lock **locks = rig_allocate(r, HELD_LOCKS * sizeof *locks);
    lockcore_client *client;
    lockcore_status status = lockcore_open(url, NULL, &client);
    for (int i = 0; i < HELD_LOCKS && status == LOCKCORE_OK; i++)
        status = lockcore_acquire(client, rig_format(r, "held-%d", i), 0, &locks[i]);
    if (status != LOCKCORE_OK)
        rig_fail("cannot take the locks to hold: %s", lockcore_last_error());

    sample->figures[BENCH_CPU_PERCENT] = bench_cpu_percent_over(getpid(), HOLD_MS);
    for (int i = 0; i < HELD_LOCKS && sample->state == BENCH_SOUND; i++)
        if (lockcore_check(locks[i]) != LOCKCORE_OK)
            bench_sample_fault(sample, BENCH_BROKEN, "a held lock was not kept: %s",
                               lockcore_last_error());
    lockcore_close(client);
}

static void time_command(rig *r, const char *url, bench_sample *sample)
{
    bench_waits *times = rig_allocate(r, sizeof *times);
    for (int i = 0; i < COMMAND_RUNS; i++) {
        int64_t started = clock_now();
        rig_process *run = rig_spawn(
            r,
            RIG_LIST("lockcore", "run", "--redis", url, "--wait-ms", "10000", "job", "--", "true"),
            NULL);
        /* The rig's own wait polls, too coarsely for this. */
        siginfo_t ended;
        waitid(P_PID, (id_t)rig_pid(run), &ended, WEXITED | WNOWAIT);
        bench_waits_add(times, (clock_now() - started) / NS_PER_US, 1);
        if (rig_wait(run) != 0) {
            bench_sample_fault(sample, BENCH_SPOILED, "%s", rig_errors(run));
            return;
        }
    }
    sample->figures[BENCH_TIME_MS] = bench_waits_percentile_ms(times, 50);
}

bench_sample bench_run_lock_trial(const bench_settings *settings, const bench_trial *trial)
{
    bench_sample sample = bench_sample_blank();
    rig *r = rig_open();
    rig_redis *redis = rig_redis_start(r, NULL);
    if (trial->task == BENCH_HELD_LOCKS)
        time_renewals(r, rig_redis_url(redis), &sample);
    else if (trial->task == BENCH_LOCKCORE_RUN)
        time_command(r, rig_redis_url(redis), &sample);
    else
        time_cycles(&(bench_cycles){.rig = r,
                                    .settings = settings,
                                    .trial = trial,
                                    .redis_port = rig_redis_port(redis)},
                    &sample);
    rig_close(r);
    return sample;
}
