/* stocklock soak: its flags, progress and exit code. The run itself is in soak.c. */
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/clock.h"
#include "loadtest/commands.h"
#include "loadtest/options.h"
#include "loadtest/report/page.h"
#include "loadtest/sale/output.h"
#include "loadtest/sale/progress.h"
#include "loadtest/soak/conclusion.h"
#include "loadtest/soak/output.h"

enum {
    DEFAULT_SECONDS = 30,
    DEFAULT_SECONDS_FOR_GOALS = 600,
    MOST_SECONDS = 3600, /* the history is kept in memory */
    MOST_SEED = 999999999,
    LINE_EVERY_SECONDS = 10
};

typedef struct {
    soak_plan plan;
    const char *report;
    bool json;
} soak_options;

static atomic_bool interrupted;

static soak_options parse(int argc, char **argv)
{
    soak_options wanted = {.plan = {.seed = -1, .buyers = 512, .resume_ms = 10000}};
    soak_plan *plan = &wanted.plan;
    const char *lock = "on", *store = "sqlite";
    const flag flags[] = {
        {"seconds", "N", "how long faults go on (default 30, or 600 with --faults or --orders)",
         .number = &plan->seconds, .min = 1, .max = MOST_SECONDS},
        {"seed", "S", "fixes the sequence of faults (default: a new one, which is printed)",
         .number = &plan->seed, .min = 0, .max = MOST_SEED},
        {"faults", "N", "run until this many faults are healed", .number = &plan->faults, .min = 1,
         .max = 100000},
        {"orders", "N", "run until this many orders are confirmed", .number = &plan->orders,
         .min = 1, .max = 100000000},
        {"lock", "MODE", "one of off,local,v1,...,v6,on,atomic", .text = &lock},
        {"store", "KIND", "sqlite or redis", .text = &store},
        {"concurrency", "N", "buyers, each with one request under way", .number = &plan->buyers,
         .min = 4 * SOAK_INSTANCES, .max = 2000},
        {"resume-ms", "N", "how soon selling must resume once faults are healed",
         .number = &plan->resume_ms, .min = 1, .max = 600000},
        {"report", "FILE", "also write an HTML page with plots", .text = &wanted.report},
        {"json", NULL, "print JSON instead of the table", .on = &wanted.json},
        {0},
    };
    const flag_set set = {
        .command = "stocklock soak",
        .about = "Sells from a private shop while its instances, servers and links suffer random\n"
                 "faults, then heals everything and checks the history. Exits with 1 at a\n"
                 "violation, under any lock, and with 3 if --faults or --orders is not reached in\n"
                 "time. Ctrl-C ends the faults early and still checks; a second one quits.",
        .flags = flags};
    flags_parse(&set, argc, argv);
    plan->lock = options_one_mode(&set, lock)->name;
    plan->redis_store = options_store_is_redis(&set, store);
    if (plan->seconds == 0)
        plan->seconds =
            plan->faults > 0 || plan->orders > 0 ? DEFAULT_SECONDS_FOR_GOALS : DEFAULT_SECONDS;
    if (plan->seed < 0)
        plan->seed = clock_now() / NS_PER_US % MOST_SEED;
    options_check_writable(&set, "--report", wanted.report);
    return wanted;
}

static void on_interrupt(int signal)
{
    (void)signal;
    interrupted = true;
}

/* The bar follows whichever goal is further off, or else the time. */
static void show_bar(const soak_record *so_far, int64_t seconds)
{
    const soak_plan *plan = &so_far->plan;
    int64_t faults = (int64_t)so_far->fault_count;
    char rest[64];
    if (plan->faults == 0 && plan->orders == 0) {
        snprintf(rest, sizeof rest, "s, %" PRId64 " faults, %" PRId64 " orders", faults,
                 so_far->orders);
        progress_show("soak", seconds, plan->seconds, rest);
    } else if (plan->orders == 0 || faults * plan->orders < so_far->orders * plan->faults) {
        snprintf(rest, sizeof rest, "faults, %" PRId64 " orders", so_far->orders);
        progress_show("soak", faults, plan->faults, rest);
    } else {
        snprintf(rest, sizeof rest, "orders, %" PRId64 " faults", faults);
        progress_show("soak", so_far->orders, plan->orders, rest);
    }
}

static bool show_progress(void *context, const soak_record *so_far)
{
    int64_t *last_line = context, seconds = (int64_t)soak_seconds_at(so_far, so_far->ended_at);
    show_bar(so_far, seconds);
    if (!isatty(STDERR_FILENO) && seconds / LINE_EVERY_SECONDS > *last_line / LINE_EVERY_SECONDS) {
        fprintf(stderr, "seed %" PRId64 ", %" PRId64 " s: %zu faults, %" PRId64 " orders\n",
                so_far->plan.seed, seconds, so_far->fault_count, so_far->orders);
        *last_line = seconds;
    }
    return !interrupted;
}

static void print_result(const soak_options *wanted, const soak_record *record, arena *shop)
{
    cause why;
    const char *kept = NULL;
    if (record->verdict == SALE_BROKE || !record->audited) {
        kept = soak_keep(record, shop, &why);
        if (kept == NULL)
            fprintf(stderr, "stocklock soak: the history is not kept: %s\n", why.text);
    }
    if (wanted->json) {
        cJSON *json = soak_as_json(record);
        if (kept != NULL)
            cJSON_AddStringToObject(json, "history", kept);
        print_json(json);
    } else {
        soak_print_summary(stdout, record);
    }
    if (kept != NULL)
        fprintf(wanted->json ? stderr : stdout, "History: %s\n", kept);
    fflush(stdout);
}

static int write_report(const soak_options *wanted, const soak_record *record)
{
    cause why;
    if (!soak_write_report(wanted->report, record, &why))
        return report_failed("soak", &why, (int)record->verdict);
    report_announce(wanted->report, wanted->json);
    return (int)record->verdict;
}

int soak_main(int argc, char **argv)
{
    soak_options wanted = parse(argc, argv);
    int64_t last_line = 0;
    wanted.plan.go_on = show_progress;
    wanted.plan.context = &last_line;

    rig *r = rig_open();
    arena *shop = arena_start(r, wanted.plan.lock, wanted.plan.redis_store);
    const struct sigaction once = {.sa_handler = on_interrupt,
                                   .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &once, NULL);
    soak_record record = soak_run(shop, &wanted.plan);
    progress_clear();

    print_result(&wanted, &record, shop);
    int status = wanted.report != NULL ? write_report(&wanted, &record) : (int)record.verdict;
    soak_free(&record);
    rig_close(r);
    return status;
}
