#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "loadtest/bench/cycles.h"
#include "loadtest/rig/http.h"

enum {
    /* Longer than in C: the peer's code is compiled while it runs, and takes longest to reach its
     * pace where processes mostly wait for each other. */
    WARM_UP_MS = 1000,
    CONTENDED_WARM_UP_MS = 3000
};

static const char *driver_path(const bench_cycles *run)
{
    rig *r = run->rig;
    if (run->settings->peer != NULL)
        return rig_format(r, "%s/driver.js", run->settings->peer);
    char *program = rig_format(r, "%s", rig_program(r, "stocklock"));
    return rig_format(r, "%s/bench-peer/driver.js", dirname(program));
}

/* A Plan, as driver.js defines it. */
static const char *plan_of(const bench_cycles *run, const char *start_file,
                           const char *counter_file)
{
    cJSON *plan = rig_need(cJSON_CreateObject());
    cJSON_AddStringToObject(plan, "url",
                            rig_format(run->rig, "redis://127.0.0.1:%d", run->redis_port));
    cJSON_AddNumberToObject(plan, "workers", run->trial->threads);
    cJSON_AddBoolToObject(plan, "oneLock", run->trial->one_lock);
    cJSON_AddNumberToObject(plan, "workMs", run->trial->work_ms);
    cJSON_AddNumberToObject(plan, "windowMs", (double)run->settings->seconds * 1000);
    cJSON_AddStringToObject(plan, "startFile", start_file);
    cJSON_AddStringToObject(plan, "counterFile", counter_file);
    char *text = rig_need(cJSON_PrintUnformatted(plan));
    cJSON_Delete(plan);
    rig_defer(run->rig, cJSON_free, text);
    return text;
}

static void add_report(bench_cycles *run, int64_t *timed, const char *output)
{
    cJSON *report = rig_json_parse(strchrnul(output, '{'));
    if (cJSON_GetArraySize(rig_json_at(report, "timed")) != run->trial->threads)
        rig_fail("cannot read the peer's report; run 'make bench' to renew its driver");
    const cJSON *each;
    cJSON_ArrayForEach (each, rig_json_at(report, "timed"))
        *timed++ = (int64_t)each->valuedouble;
    cJSON_ArrayForEach (each, rig_json_at(report, "waits"))
        bench_waits_add(&run->waits, rig_json_number(each, "0"), rig_json_number(each, "1"));
    run->cycles += rig_json_number(report, "cycles");
    run->counted += rig_json_number(report, "counted");
    cJSON_Delete(report);
}

/* In memory: a write to a file on disk can wait for the journal, which would slow the peer. */
static int make_counter(void)
{
    int counter = memfd_create("counter", MFD_CLOEXEC);
    if (counter < 0)
        rig_fail("cannot make the shared counter: %s", strerror(errno));
    return counter;
}

/* Closes the counter. One that was never written stands at 0. */
static int64_t final_count(int counter)
{
    double count;
    bool written = pread(counter, &count, sizeof count, 0) == sizeof count;
    close(counter);
    return written ? (int64_t)count : 0;
}

bool bench_cycle_in_node(bench_cycles *run, cause *why)
{
    rig *r = run->rig;
    const char *driver = driver_path(run);
    if (access(driver, R_OK) != 0) {
        cause_set(why, "there is no %s; 'make bench' installs it", driver);
        return false;
    }
    int counter = make_counter();
    const char *counter_file = rig_format(r, "/proc/%d/fd/%d", getpid(), counter);
    const char *plan = plan_of(run, rig_write_file(r, "start", ""), counter_file);
    rig_process *processes[BENCH_WORKERS_MAX];
    int count = run->trial->processes;
    for (int i = 0; i < count; i++)
        processes[i] = rig_spawn(r, RIG_LIST("node", driver, plan), RIG_LIST("DEBUG"));
    for (int i = 0; i < count; i++)
        rig_await_text(processes[i], "ready");

    int64_t timed_from = clock_after_ms(run->trial->one_lock ? CONTENDED_WARM_UP_MS : WARM_UP_MS);
    rig_write_file(r, "start", rig_format(r, "%.3f\n", (double)timed_from / NS_PER_MS));
    bool ended_well = bench_await_workers(run, processes, count, timed_from, why);
    for (int i = 0; ended_well && i < count; i++)
        add_report(run, &run->timed[i * run->trial->threads], rig_output(processes[i]));
    run->counted += final_count(counter);
    return ended_well;
}
