#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "common/flags.h"
#include "loadtest/bench/lock_trials.h"
#include "loadtest/bench/print.h"
#include "loadtest/bench/shop_trials.h"
#include "loadtest/commands.h"

static const char about[] =
    "Measures each speed goal on private servers, and audits every run. A figure is the median\n"
    "of interleaved runs. The tables of orders and locks take about 4 minutes; one row, with\n"
    "'--only hot --rounds 2', about 10 s. It needs wrk, and the peer that 'make bench' installs.\n"
    "A missed goal does not change the exit code: 1 is a failed audit, 3 a row not measured.";

/* Each round runs every trial once, and every other round goes backwards, so that a machine that
 * drifts treats both sides of a ratio alike. */
static void run_plan(bench_plan *plan, const bench_settings *settings)
{
    bench_full_stores full = {0};
    for (size_t i = 0; i < plan->series_count; i++)
        bench_full_stores_prepare(&full, settings, &plan->series[i].trial);
    for (int64_t round = 0; round < settings->rounds; round++) {
        for (size_t i = 0; i < plan->series_count; i++) {
            bench_series *series = &plan->series[round % 2 == 0 ? i : plan->series_count - 1 - i];
            series->samples[series->count++] =
                series->trial.task < BENCH_LOCKCORE
                    ? bench_run_shop_trial(settings, &series->trial, &full)
                    : bench_run_lock_trial(settings, &series->trial);
            bench_print_progress(series, settings);
        }
    }
    bench_full_stores_close(&full);
}

/* wrk inherits the limit, and needs a descriptor for each connection. */
static void allow_many_connections(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static int measure(bench_plan *plan, const bench_settings *settings, bool json)
{
    static const int exit_codes[] = {[BENCH_SOUND] = EXIT_SUCCESS,
                                     [BENCH_SPOILED] = EXIT_COULD_NOT_TELL,
                                     [BENCH_BROKEN] = EXIT_FAILURE};
    allow_many_connections();
    bench_machine machine = bench_machine_survey();
    run_plan(plan, settings);
    (json ? bench_print_json : bench_print_tables)(plan, settings, &machine);
    return exit_codes[bench_plan_state(plan)];
}

int bench_main(int argc, char **argv)
{
    bench_settings settings = {.seconds = 2, .rounds = 4, .items = 100000, .orders = 5000000};
    const char *only = NULL;
    bool wide = false, list = false, json = false;
    const flag flags[] = {
        {"only", "ROWS", "these rows or tables, parted by commas", .text = &only},
        {"list", NULL, "name the tables and rows, and measure nothing", .on = &list},
        {"seconds", "N", "the length of a run", .number = &settings.seconds, .min = 1, .max = 600},
        {"rounds", "N", "runs for each median", .number = &settings.rounds, .min = 1,
         .max = BENCH_ROUNDS_MAX},
        {"wide", NULL, "the wide table instead: every request, on empty and full stores",
         .on = &wide},
        {"items", "N", "in a full store", .number = &settings.items, .min = 1000, .max = 1000000},
        {"orders", "N", "in a full store", .number = &settings.orders, .min = 1000,
         .max = 100000000},
        {"peer", "FOLDER", "redis-semaphore's driver (bench-peer, beside this program)",
         .text = &settings.peer},
        {"json", NULL, "print JSON, with the figures of every run", .on = &json},
        {0}};
    const flag_set set = {.command = "stocklock bench", .about = about, .flags = flags};
    flags_parse(&set, argc, argv);
    if (only == NULL)
        only = wide ? "wide" : list ? "orders,locks,wide" : "orders,locks";

    static bench_plan plan;
    cause why;
    if (!bench_plan_make(&plan, only, &why))
        flags_refuse(&set, "--only: %s; --list names them", why.text);
    if (!list)
        return measure(&plan, &settings, json);
    bench_print_rows(&plan);
    return EXIT_SUCCESS;
}
