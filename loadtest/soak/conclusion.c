#include "loadtest/soak/conclusion.h"

#include <inttypes.h>
#include <string.h>

#include "common/clock.h"

double soak_seconds_at(const soak_record *record, int64_t instant)
{
    return (double)(instant - record->began_at) / (double)NS_PER_S;
}

static bool reached_goals(const soak_record *record)
{
    return (int64_t)record->fault_count >= record->plan.faults &&
           record->orders >= record->plan.orders;
}

bool soak_is_long_enough(const soak_record *record)
{
    const soak_plan *plan = &record->plan;
    if ((plan->faults > 0 || plan->orders > 0) && reached_goals(record))
        return true;
    return soak_seconds_at(record, record->ended_at) >= (double)plan->seconds;
}

static void list_violations(const soak_record *record, char *text, size_t size)
{
    char found[512];
    findings_describe(&record->found, found, sizeof found);
    const char *const parts[] = {record->death.text, record->stall.text, record->imbalance.text,
                                 found};
    *text = '\0';
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        size_t used = strlen(text);
        if (*parts[i] != '\0')
            snprintf(text + used, size - used, "%s%s", used > 0 ? "; " : "", parts[i]);
    }
}

void soak_conclude(soak_record *record)
{
    const soak_plan *plan = &record->plan;
    char violations[1024], extent[96], *sentence = record->sentence;
    size_t size = sizeof record->sentence;
    list_violations(record, violations, sizeof violations);
    snprintf(extent, sizeof extent, "%zu fault%s and %" PRId64 " orders", record->fault_count,
             record->fault_count == 1 ? "" : "s", record->orders);

    record->verdict = SALE_UNCLEAR;
    if (*violations != '\0' || !findings_are_clean(&record->found)) {
        record->verdict = SALE_BROKE;
        snprintf(sentence, size, "--lock %s broke the promise within %s: %s.", plan->lock, extent,
                 violations);
    } else if (!record->audited) {
        snprintf(sentence, size, "The books could not be read after %s: %s.", extent,
                 record->trouble.text);
    } else if (!reached_goals(record) || record->fault_count == 0) {
        snprintf(sentence, size, "Nothing went wrong, but the run ended short, after %s.", extent);
    } else {
        record->verdict = SALE_HELD;
        snprintf(sentence, size,
                 "--lock %s came through %s: nothing was oversold, lost or doubled, the books "
                 "balance, and selling always resumed within %" PRId64 " ms.",
                 plan->lock, extent, soak_tally(record, FAULT_KINDS).longest_resume_ms);
    }
}

fault_tally soak_tally(const soak_record *record, fault_kind kind)
{
    fault_tally tally = {0};
    int64_t lasted = 0;
    for (size_t i = 0; i < record->fault_count; i++) {
        const soak_fault *each = &record->faults[i];
        if (kind != FAULT_KINDS && each->struck.what.kind != kind)
            continue;
        tally.count++;
        lasted += each->struck.healed_at - each->struck.began_at;
        /* A stall ends the run, so nothing follows one. */
        if (each->resumed_ms < 0 || each->resumed_ms > tally.longest_resume_ms)
            tally.longest_resume_ms = each->resumed_ms;
    }
    tally.mean_lasted_ms = tally.count > 0 ? lasted / tally.count / NS_PER_MS : 0;
    return tally;
}

void soak_figures(const soak_record *record, soak_figure figures[SOAK_FIGURES])
{
    int64_t carts = 0, replays = 0, cancels = 0, adjustments = 0;
    int64_t sold_out = 0, turned_away = 0, unknown = 0, timed_out = 0;
    for (size_t i = 0; i < record->told.count; i++) {
        const history_entry *entry = &record->told.entries[i];
        told_outcome outcome = history_outcome(entry);
        bool done = outcome == TOLD_SUCCEEDED;
        carts +=
            done && entry->kind == ASK_ORDER && entry->second_quantity != 0 && !entry->replayed;
        replays += entry->replayed;
        cancels += done && entry->kind == ASK_CANCEL;
        adjustments += done && entry->kind == ASK_ADJUST;
        sold_out += entry->status == STATUS_OUT_OF_STOCK;
        turned_away += outcome == TOLD_REFUSED && entry->status != STATUS_OUT_OF_STOCK;
        unknown += outcome == TOLD_UNKNOWN;
        timed_out += entry->status == 504;
    }
    const soak_figure all[SOAK_FIGURES] = {
        {"seconds", "seconds", (record->ended_at - record->began_at + NS_PER_S / 2) / NS_PER_S},
        {"faults", "faults", (int64_t)record->fault_count},
        {"orders", "orders confirmed", record->orders},
        {"carts", "of them carts", carts},
        {"replays", "repeats answered with the first order", replays},
        {"cancels", "cancels confirmed", cancels},
        {"adjustments", "restocks and write-offs", adjustments},
        {"out_of_stock", "requests told out of stock", sold_out},
        {"turned_away", "requests turned away (503, or no connection)", turned_away},
        {"unknown", "requests of unknown outcome", unknown},
        {"told_504", "of them told so, with a 504", timed_out},
        {"lock_losses", "locks lost by instances 0 and 1", record->lock_losses},
        {"fence_refusals", "of their writes refused by the fence", record->fence_refusals},
    };
    memcpy(figures, all, sizeof all);
}

static rig_usage peak_in_quarter(const soak_record *record, int survivor, size_t quarter)
{
    rig_usage peak = {0};
    size_t count = record->usage_count;
    for (size_t i = quarter * count / 4; i < ((quarter + 1) * count + 3) / 4; i++) {
        const rig_usage *usage = &record->usage[i].survivors[survivor];
        if (usage->resident_bytes > peak.resident_bytes)
            peak = *usage;
    }
    return peak;
}

memory_trend soak_memory_trend(const soak_record *record, int survivor)
{
    return (memory_trend){peak_in_quarter(record, survivor, 1),
                          peak_in_quarter(record, survivor, 3)};
}
