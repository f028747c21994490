/* A soak as an HTML page. */
#include <math.h>
#include <stdlib.h>

#include "loadtest/report/page.h"
#include "loadtest/report/plot.h"
#include "loadtest/soak/conclusion.h"
#include "loadtest/soak/output.h"

enum {
    MOST_COLUMNS = 160,
    COLUMNS_A_SECOND = 10,
    CLOSE_UP_SECONDS = 10,
    LONGEST_SHADED_SECONDS = 2 * CLOSE_UP_SECONDS /* beyond it, bands would be a blur */
};

typedef struct {
    plot_point confirmed[MOST_COLUMNS], failed[MOST_COLUMNS], p50[MOST_COLUMNS], p99[MOST_COLUMNS];
    size_t count;
} traffic;

/* The history is in the order of its answers, so each column is a slice of it. */
static void measure_traffic(const soak_record *record, time_span span, traffic *out)
{
    out->count = (size_t)fmin(ceil((span.to - span.from) * COLUMNS_A_SECOND), MOST_COLUMNS);
    double width = (span.to - span.from) / (double)out->count;
    const history *told = &record->told;
    size_t next = 0;
    while (next < told->count &&
           soak_seconds_at(record, told->entries[next].answered_at) < span.from)
        next++;
    for (size_t column = 0; column < out->count; column++) {
        double end = span.from + (double)(column + 1) * width, middle = end - width / 2;
        history slice = {.entries = told->entries + next};
        for (; next < told->count && soak_seconds_at(record, told->entries[next].answered_at) < end;
             next++)
            slice.count++;
        history_figures figures = history_summarize(&slice);
        int64_t decided = figures.accepted + figures.out_of_stock;
        out->confirmed[column] = (plot_point){middle, (double)figures.accepted / width};
        out->failed[column] = (plot_point){middle, (double)(figures.sent - decided) / width};
        out->p50[column] = (plot_point){middle, decided > 0 ? figures.p50_ms : NAN};
        out->p99[column] = (plot_point){middle, decided > 0 ? figures.p99_ms : NAN};
    }
}

static time_span span_of(const soak_record *record, const soak_fault *each)
{
    return (time_span){soak_seconds_at(record, each->struck.began_at),
                       soak_seconds_at(record, each->struck.healed_at)};
}

/* The faults of one kind, or with FAULT_KINDS of all, that reach into `span`. Returns how many. */
static size_t gather_faults(const soak_record *record, fault_kind kind, time_span span,
                            time_span *marks)
{
    size_t count = 0;
    for (size_t i = 0; i < record->fault_count; i++) {
        const soak_fault *each = &record->faults[i];
        marks[count] = span_of(record, each);
        count += (kind == FAULT_KINDS || each->struck.what.kind == kind) &&
                 marks[count].to > span.from && marks[count].from < span.to;
    }
    return count;
}

static plot_frame frame_for(const soak_record *record, time_span span)
{
    return (plot_frame){
        .span = span,
        .alarm = record->violation_at != 0 ? soak_seconds_at(record, record->violation_at) : NAN};
}

static void write_traffic(FILE *out, const soak_record *record, const char *title, time_span span)
{
    time_span *marks = rig_need(calloc(record->fault_count + 1, sizeof *marks));
    plot_frame frame = frame_for(record, span);
    bool shaded = span.to - span.from <= LONGEST_SHADED_SECONDS;
    frame.bands = marks;
    frame.band_count = shaded ? gather_faults(record, FAULT_KINDS, span, marks) : 0;
    markup(out, "<section class='card wide'>\n<h3>%s</h3>\n<p class='note'>%s%s%s</p>\n", title,
           "Under the plots, each kind of fault has a row, with a mark while one lasted.",
           shaded ? " The plots are shaded then, and darker where faults overlap." : "",
           record->violation_at != 0 ? " The dashed line is when the violation was seen." : "");

    traffic seen;
    measure_traffic(record, span, &seen);
    plot_draw(out, &frame,
              &(plot){"Orders a second", .count = seen.count,
                      .points = {seen.confirmed, seen.failed},
                      .names = {"confirmed", "turned away or unknown"}});
    plot_draw(out, &frame,
              &(plot){"Latency in ms", .logarithmic = true, .count = seen.count,
                      .points = {seen.p50, seen.p99}, .names = {"p50", "p99"}});
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        size_t count = gather_faults(record, kind, span, marks);
        char name[64];
        snprintf(name, sizeof name, "%s (%zu)", fault_kinds[kind].words, count);
        if (count > 0)
            plot_lane(out, &frame, name, marks, count);
    }
    plot_axis(out, &frame);
    markup(out, "</section>\n");
    free(marks);
}

static void write_close_up(FILE *out, const soak_record *record, time_span whole)
{
    const soak_fault *slowest = record->faults;
    for (const soak_fault *each = slowest; each < record->faults + record->fault_count; each++)
        if (each->resumed_ms < 0 || each->resumed_ms > slowest->resumed_ms)
            slowest = each;
    bool broke = record->violation_at != 0;
    double middle = span_of(record, broke ? &record->faults[record->fault_count - 1] : slowest).to;
    double from = fmax(fmin(middle - CLOSE_UP_SECONDS / 2.0, whole.to - CLOSE_UP_SECONDS), 0);
    write_traffic(out, record,
                  broke ? "Close-up: the last faults" : "Close-up: the slowest recovery",
                  (time_span){from, from + CLOSE_UP_SECONDS});
}

static double descriptors(rig_usage usage)
{
    return (double)usage.descriptors;
}

static void plot_usage(FILE *out, const soak_record *record, time_span whole, const char *title,
                       double (*measure)(rig_usage usage))
{
    _Static_assert((int)SOAK_SURVIVORS == (int)PLOT_STYLES, "a style for each survivor");
    size_t count = record->usage_count;
    plot_point *points = rig_need(calloc(SOAK_SURVIVORS * count + 1, sizeof *points));
    for (size_t survivor = 0; survivor < SOAK_SURVIVORS; survivor++)
        for (size_t i = 0; i < count; i++)
            points[survivor * count + i] =
                (plot_point){soak_seconds_at(record, record->usage[i].at),
                             measure(record->usage[i].survivors[survivor])};
    plot_frame frame = frame_for(record, whole);
    plot_draw(out, &frame,
              &(plot){title, .count = count, .points = {points, points + count},
                      .names = {"instance 0", "instance 1"}});
    free(points);
}

static void write_usage(FILE *out, const soak_record *record, time_span whole)
{
    markup(out, "<section class='card wide'>\n<h3>Memory and descriptors</h3>\n<p class='note'>"
                "These two instances are never ended, so a leak would add up. Most descriptors are "
                "the buyers' connections, which come and go.</p>\n");
    plot_usage(out, record, whole, "Resident MB", megabytes);
    plot_usage(out, record, whole, "Open descriptors", descriptors);
    for (int i = 0; i < SOAK_SURVIVORS; i++)
        markup(out, "<p class='note'>%s</p>\n", soak_describe_usage(record, i).text);
    markup(out, "</section>\n");
}

static void write_fault_table(FILE *out, const soak_record *record)
{
    markup(out,
           "<section class='card'>\n<h3>Faults</h3>\n<table class='figures tally'>\n<thead><tr>"
           "<th>kind</th><th>count</th><th>slowest recovery</th></tr></thead>\n");
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        fault_tally tally = soak_tally(record, kind);
        if (tally.count == 0)
            continue;
        markup(out, "<tr><th scope='row'>%s</th><td>%lld</td><td>", fault_kinds[kind].words,
               (long long)tally.count);
        if (tally.longest_resume_ms < 0)
            page_badge(out, TONE_BAD, "none");
        else
            markup(out, "%lld&nbsp;ms", (long long)tally.longest_resume_ms);
        markup(out, "</td></tr>\n");
    }
    markup(out, "</table>\n<p class='note'>Recovery lasts from the healing of a round of faults "
                "until every instance has sold every item again.</p>\n</section>\n");
}

static void write_figures(FILE *out, const soak_record *record)
{
    soak_figure figures[SOAK_FIGURES];
    soak_figures(record, figures);
    markup(out, "<section class='card'>\n<h3>The run</h3>\n<table class='figures tally'>\n");
    for (const soak_figure *each = figures; each < figures + SOAK_FIGURES; each++)
        markup(out, "<tr><td>%lld</td><th scope='row'>%s</th></tr>\n", (long long)each->value,
               each->words);
    markup(out, "</table>\n</section>\n");
}

bool soak_write_report(const char *path, const soak_record *record, cause *why)
{
    FILE *out =
        page_open(path, soak_command_line(&record->plan).text, "Selling under random faults",
                  "Buyers order, retry, cancel and restock across four instances while "
                  "processes, servers and links fail. Afterwards, what they were told is "
                  "held against what the store holds.",
                  why);
    if (out == NULL)
        return false;
    page_verdict(out,
                 record->verdict == SALE_HELD    ? TONE_GOOD
                 : record->verdict == SALE_BROKE ? TONE_BAD
                                                 : TONE_NEUTRAL,
                 record->sentence);
    time_span whole = {0, soak_seconds_at(record, record->ended_at)};
    markup(out, "<div class='cards'>\n");
    write_traffic(out, record, "The whole run", whole);
    if (whole.to > LONGEST_SHADED_SECONDS && record->fault_count > 0)
        write_close_up(out, record, whole);
    write_usage(out, record, whole);
    write_fault_table(out, record);
    write_figures(out, record);
    markup(out, "</div>\n");
    return page_close(out, path, why);
}
