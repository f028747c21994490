/* A soak's result as text and as JSON. */
#include <inttypes.h>
#include <math.h>

#include "common/clock.h"
#include "loadtest/sale/output.h"
#include "loadtest/soak/conclusion.h"
#include "loadtest/soak/output.h"
#include "loadtest/soak/shoppers.h"

cause soak_command_line(const soak_plan *plan)
{
    cause line;
    cause_set(&line, "stocklock soak --lock %s --store %s --seed %" PRId64 " --seconds %" PRId64,
              plan->lock, plan->redis_store ? "redis" : "sqlite", plan->seed, plan->seconds);
    if (plan->faults > 0)
        cause_set(&line, "%s --faults %" PRId64, line.text, plan->faults);
    if (plan->orders > 0)
        cause_set(&line, "%s --orders %" PRId64, line.text, plan->orders);
    return line;
}

static void print_faults(FILE *out, const soak_record *record)
{
    fprintf(out, "%-26s %6s %12s %17s\n", "fault", "count", "mean length", "slowest recovery");
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        fault_tally tally = soak_tally(record, kind);
        if (tally.count == 0)
            continue;
        fprintf(out, "%-26s %6" PRId64 " %9" PRId64 " ms", fault_kinds[kind].words, tally.count,
                tally.mean_lasted_ms);
        if (tally.longest_resume_ms < 0)
            fprintf(out, " %17s\n", "none");
        else
            fprintf(out, " %14" PRId64 " ms\n", tally.longest_resume_ms);
    }
}

cause soak_describe_usage(const soak_record *record, int survivor)
{
    memory_trend trend = soak_memory_trend(record, survivor);
    cause words;
    cause_set(&words,
              "Instance %d: %.1f MB early and %.1f late; %" PRId64
              " idle descriptors before and %" PRId64 " after.",
              survivor, megabytes(trend.early), megabytes(trend.late),
              record->idle_descriptors_before[survivor], record->idle_descriptors_after[survivor]);
    return words;
}

void soak_print_summary(FILE *out, const soak_record *record)
{
    fprintf(out, "%s\n\n", soak_command_line(&record->plan).text);
    if (record->fault_count > 0)
        print_faults(out, record);
    fputc('\n', out);
    soak_figure figures[SOAK_FIGURES];
    soak_figures(record, figures);
    for (const soak_figure *each = figures; each < figures + SOAK_FIGURES; each++)
        fprintf(out, "%10" PRId64 " %s\n", each->value, each->words);
    fputc('\n', out);
    for (int i = 0; i < SOAK_SURVIVORS; i++)
        fprintf(out, "%s\n", soak_describe_usage(record, i).text);
    fprintf(out, "\n%s\n", record->sentence);
}

static void add_count(cJSON *json, const char *name, int64_t count)
{
    cJSON_AddNumberToObject(json, name, (double)count);
}

static void add_instant(cJSON *json, const char *name, const soak_record *record, int64_t instant)
{
    cJSON_AddNumberToObject(json, name, round(soak_seconds_at(record, instant) * 1000) / 1000);
}

static void add_text_or_null(cJSON *json, const char *name, const cause *text)
{
    if (text->text[0] != '\0')
        cJSON_AddStringToObject(json, name, text->text);
    else
        cJSON_AddNullToObject(json, name);
}

static cJSON *add_element(cJSON *array)
{
    cJSON *element = rig_need(cJSON_CreateObject());
    cJSON_AddItemToArray(array, element);
    return element;
}

/* cJSON prints NaN as null. */
static void add_faults(cJSON *list, const soak_record *record)
{
    for (size_t i = 0; i < record->fault_count; i++) {
        const soak_fault *each = &record->faults[i];
        const fault *what = &each->struck.what;
        cJSON *json = add_element(list);
        cJSON_AddStringToObject(json, "kind", fault_kinds[what->kind].name);
        if (what->instance != NO_INSTANCE)
            add_count(json, "instance", what->instance);
        add_instant(json, "began", record, each->struck.began_at);
        add_instant(json, "healed", record, each->struck.healed_at);
        cJSON_AddNumberToObject(json, "resumed_ms",
                                each->resumed_ms < 0 ? NAN : (double)each->resumed_ms);
    }
}

static void add_survivors(cJSON *list, const soak_record *record)
{
    for (int i = 0; i < SOAK_SURVIVORS; i++) {
        cJSON *json = add_element(list);
        memory_trend trend = soak_memory_trend(record, i);
        add_count(json, "instance", i);
        add_count(json, "early_resident_bytes", trend.early.resident_bytes);
        add_count(json, "late_resident_bytes", trend.late.resident_bytes);
        add_count(json, "idle_descriptors_before", record->idle_descriptors_before[i]);
        add_count(json, "idle_descriptors_after", record->idle_descriptors_after[i]);
        cJSON *samples = cJSON_AddArrayToObject(json, "samples");
        for (size_t n = 0; n < record->usage_count; n++) {
            cJSON *sample = add_element(samples);
            add_instant(sample, "at", record, record->usage[n].at);
            add_count(sample, "resident_bytes", record->usage[n].survivors[i].resident_bytes);
            add_count(sample, "descriptors", record->usage[n].survivors[i].descriptors);
        }
    }
}

cJSON *soak_as_json(const soak_record *record)
{
    const soak_plan *plan = &record->plan;
    cJSON *json = rig_need(cJSON_CreateObject());
    cJSON_AddStringToObject(json, "verdict", sale_verdict_name(record->verdict));
    cJSON_AddStringToObject(json, "sentence", record->sentence);
    cJSON_AddStringToObject(json, "lock", plan->lock);
    cJSON_AddStringToObject(json, "store", plan->redis_store ? "Redis" : "SQLite");
    add_count(json, "seed", plan->seed);
    soak_figure figures[SOAK_FIGURES];
    soak_figures(record, figures);
    for (const soak_figure *each = figures; each < figures + SOAK_FIGURES; each++)
        add_count(json, each->name, each->value);

    add_text_or_null(json, "death", &record->death);
    add_text_or_null(json, "stall", &record->stall);
    add_text_or_null(json, "imbalance", &record->imbalance);
    cJSON *found = cJSON_AddObjectToObject(json, "findings");
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        cJSON_AddNumberToObject(found, finding_name(kind),
                                record->audited ? (double)record->found.found[kind] : NAN);

    cJSON_AddItemToObject(json, "items", cJSON_CreateStringArray(soak_skus, SOAK_ITEMS));
    add_count(json, "began_us", record->began_at / NS_PER_US);
    add_faults(cJSON_AddArrayToObject(json, "schedule"), record);
    add_survivors(cJSON_AddArrayToObject(json, "survivors"), record);
    return json;
}
