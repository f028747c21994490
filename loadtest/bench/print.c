#include "loadtest/bench/print.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "loadtest/rig/rig.h"

typedef struct {
    char text[96];
} cell;

static const struct {
    const char *name, *unit;
} figures[BENCH_FIGURES] = {
    [BENCH_RATE] = {"per_second", "/s"},           [BENCH_P99_MS] = {"p99_ms", " ms"},
    [BENCH_LONGEST_MS] = {"longest_ms", " ms"},    [BENCH_TIME_MS] = {"time_ms", " ms"},
    [BENCH_LEAST_SHARE] = {"least_share", ""},     [BENCH_MEGABYTES] = {"megabytes", " MB"},
    [BENCH_CPU_PERCENT] = {"cpu_percent", "% CPU"}};

static const char *const relations[] = {
    [BENCH_NO_GOAL] = "", [BENCH_AT_LEAST] = ">=", [BENCH_ABOVE] = ">", [BENCH_UNDER] = "<"};
static const char *const verdicts[] = {[BENCH_UNMEASURED] = "unmeasured",
                                       [BENCH_SHOWN] = "no goal",
                                       [BENCH_MET] = "met",
                                       [BENCH_MISSED] = "missed"};
static const char *const states[] = {
    [BENCH_SOUND] = "ok", [BENCH_SPOILED] = "spoiled", [BENCH_BROKEN] = "broken"};

static cell amount(double value, const char *unit)
{
    cell out = {"-"};
    if (!isnan(value))
        snprintf(out.text, sizeof out.text, "%.*f%s", value < 10 ? 2 : value < 100, value, unit);
    return out;
}

static cell described(const bench_trial *trial)
{
    cell out;
    bench_trial_describe(trial, out.text, sizeof out.text);
    return out;
}

static cell target_of(const bench_goal *goal)
{
    cell out = {""};
    if (goal->relation != BENCH_NO_GOAL)
        snprintf(out.text, sizeof out.text, "%s %g%s", relations[goal->relation], goal->target,
                 goal->against != NULL ? "x" : figures[goal->figure].unit);
    return out;
}

#define COLUMNS "%-*s  %-28s %10s %10s %-18s %7s  %-10s %s\n"

static void print_heading(const char *table, int row_width, const bench_settings *settings)
{
    if (strcmp(table, "orders") == 0)
        printf("\nOrders: wrk against 4 instances, on SQLite unless the row says otherwise\n");
    else if (strcmp(table, "locks") == 0)
        printf("\nLock cycles: acquire and release\n");
    else
        printf("\nWide: a full store (%" PRId64 " items, %" PRId64
               " orders) against an empty one\n",
               settings->items, settings->orders);
    printf(COLUMNS, row_width, "row", "load", "ours", "against", "", "ratio", "goal", "verdict");
}

static bool starts_row(const bench_plan *plan, size_t i)
{
    return i == 0 || strcmp(plan->goals[i].row, plan->goals[i - 1].row) != 0;
}

static void print_goals(const bench_plan *plan, const bench_settings *settings)
{
    int row_width = 0;
    for (size_t i = 0; i < plan->goal_count; i++)
        if ((int)strlen(plan->goals[i].row) > row_width)
            row_width = (int)strlen(plan->goals[i].row);
    for (size_t i = 0; i < plan->goal_count; i++) {
        const bench_goal *goal = &plan->goals[i];
        if (i == 0 || strcmp(goal->table, goal[-1].table) != 0)
            print_heading(goal->table, row_width, settings);
        bench_line line = bench_judge(plan, goal);
        const char *unit = figures[goal->figure].unit;
        const char *against = line.by_reference ? "reference *" : goal->against;
        printf(COLUMNS, row_width, starts_row(plan, i) ? goal->row : "", goal->load,
               amount(line.ours, unit).text, against ? amount(line.theirs, unit).text : "",
               against ? against : "", against ? amount(line.ratio, "x").text : "",
               target_of(goal).text, verdicts[line.verdict]);
    }
}

static void print_notes(const bench_plan *plan)
{
    for (size_t i = 0; i < plan->goal_count; i++) {
        const bench_goal *goal = &plan->goals[i];
        bench_line line = bench_judge(plan, goal);
        if (line.by_reference)
            printf("* %s: %s gave %s, which is worse than the reference figure for two cores.\n",
                   goal->row, goal->against,
                   amount(line.theirs_measured, figures[goal->figure].unit).text);
    }
    for (size_t i = 0; i < plan->series_count; i++) {
        const bench_series *series = &plan->series[i];
        const bench_sample *worst = series->samples;
        for (int round = 1; round < series->count; round++)
            if (series->samples[round].state > worst->state)
                worst = &series->samples[round];
        if (worst->state != BENCH_SOUND)
            printf("%s (%s): %s\n", worst->state == BENCH_BROKEN ? "AUDIT FAILED" : "Not measured",
                   described(&series->trial).text, worst->why.text);
    }
}

void bench_print_tables(const bench_plan *plan, const bench_settings *settings,
                        const bench_machine *machine)
{
    printf("%d cores of %s, %.0f GB, a sync in %.2f ms; %s, Redis %s\n", machine->cores,
           machine->processor, machine->memory_gb, machine->sync_ms, machine->system,
           machine->redis);
    if (machine->scratch_in_memory)
        puts("The scratch folder is in memory, where a sync is free: set TMPDIR to one on disk.");
    printf("Medians of %" PRId64 " interleaved runs of %" PRId64 " s, with default settings\n",
           settings->rounds, settings->seconds);
    print_goals(plan, settings);
    putchar('\n');
    print_notes(plan);

    int met = 0, goals = 0;
    for (size_t i = 0; i < plan->goal_count; i++) {
        goals += plan->goals[i].relation != BENCH_NO_GOAL;
        met += bench_judge(plan, &plan->goals[i]).verdict == BENCH_MET;
    }
    printf("%d of %d goals met.%s\n", met, goals,
           bench_plan_state(plan) == BENCH_SOUND ? " Every run passed its audit." : "");
}

static cJSON *add_object(cJSON *array)
{
    cJSON *object = rig_need(cJSON_CreateObject());
    cJSON_AddItemToArray(array, object);
    return object;
}

/* cJSON prints a NAN as null. */
static void add_goal(cJSON *object, const bench_goal *goal, bench_line line)
{
    cJSON_AddStringToObject(object, "table", goal->table);
    cJSON_AddStringToObject(object, "row", goal->row);
    cJSON_AddStringToObject(object, "figure", figures[goal->figure].name);
    cJSON_AddStringToObject(object, "trial", described(&goal->ours).text);
    cJSON_AddNumberToObject(object, "ours", line.ours);
    if (goal->against != NULL) {
        cJSON_AddStringToObject(object, "against", described(&goal->theirs).text);
        cJSON_AddNumberToObject(object, "theirs", line.theirs);
        cJSON_AddBoolToObject(object, "by_reference", line.by_reference);
        cJSON_AddNumberToObject(object, "ratio", line.ratio);
    }
    if (goal->relation != BENCH_NO_GOAL) {
        cJSON_AddStringToObject(object, "relation", relations[goal->relation]);
        cJSON_AddNumberToObject(object, "goal", goal->target);
    }
    cJSON_AddStringToObject(object, "verdict", verdicts[line.verdict]);
}

static void add_series(cJSON *object, const bench_series *series)
{
    cJSON_AddStringToObject(object, "trial", described(&series->trial).text);
    cJSON *runs = cJSON_AddArrayToObject(object, "runs");
    for (int round = 0; round < series->count; round++) {
        const bench_sample *sample = &series->samples[round];
        cJSON *run = add_object(runs);
        for (int figure = 0; figure < BENCH_FIGURES; figure++)
            if (!isnan(sample->figures[figure]))
                cJSON_AddNumberToObject(run, figures[figure].name, sample->figures[figure]);
        cJSON_AddStringToObject(run, "audit", states[sample->state]);
        if (sample->state != BENCH_SOUND)
            cJSON_AddStringToObject(run, "why", sample->why.text);
    }
}

static void add_machine(cJSON *object, const bench_machine *machine)
{
    cJSON_AddStringToObject(object, "processor", machine->processor);
    cJSON_AddNumberToObject(object, "cores", machine->cores);
    cJSON_AddNumberToObject(object, "memory_gb", machine->memory_gb);
    cJSON_AddNumberToObject(object, "sync_ms", machine->sync_ms);
    cJSON_AddBoolToObject(object, "scratch_in_memory", machine->scratch_in_memory);
    cJSON_AddStringToObject(object, "system", machine->system);
    cJSON_AddStringToObject(object, "redis", machine->redis);
}

void bench_print_json(const bench_plan *plan, const bench_settings *settings,
                      const bench_machine *machine)
{
    cJSON *root = rig_need(cJSON_CreateObject());
    cJSON_AddStringToObject(root, "audit", states[bench_plan_state(plan)]);
    add_machine(cJSON_AddObjectToObject(root, "machine"), machine);
    cJSON_AddNumberToObject(root, "seconds", (double)settings->seconds);
    cJSON_AddNumberToObject(root, "rounds", (double)settings->rounds);
    cJSON_AddNumberToObject(root, "full_items", (double)settings->items);
    cJSON_AddNumberToObject(root, "full_orders", (double)settings->orders);
    cJSON *goals = cJSON_AddArrayToObject(root, "goals");
    for (size_t i = 0; i < plan->goal_count; i++)
        add_goal(add_object(goals), &plan->goals[i], bench_judge(plan, &plan->goals[i]));
    cJSON *trials = cJSON_AddArrayToObject(root, "trials");
    for (size_t i = 0; i < plan->series_count; i++)
        add_series(add_object(trials), &plan->series[i]);
    char *text = rig_need(cJSON_Print(root));
    puts(text);
    cJSON_free(text);
    cJSON_Delete(root);
}

void bench_print_rows(const bench_plan *plan)
{
    for (size_t i = 0; i < plan->goal_count; i++)
        if (starts_row(plan, i))
            printf("%-8s%-25s%s\n", plan->goals[i].table, plan->goals[i].row, plan->goals[i].load);
}

void bench_print_progress(const bench_series *series, const bench_settings *settings)
{
    const bench_sample *last = &series->samples[series->count - 1];
    fprintf(stderr, "[%d/%" PRId64 "] %s:", series->count, settings->rounds,
            described(&series->trial).text);
    for (int figure = 0; figure < BENCH_FIGURES; figure++)
        if (!isnan(last->figures[figure]))
            fprintf(stderr, " %s=%s", figures[figure].name, amount(last->figures[figure], "").text);
    fprintf(stderr, "%s%s\n", last->state == BENCH_SOUND ? "" : " ", last->why.text);
}
