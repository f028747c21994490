#include "loadtest/report/plot.h"

#include <math.h>

#include "loadtest/report/markup.h"

enum {
    PLOT_HEIGHT = 110,
    LANE_HEIGHT = 9,
    AXIS_HEIGHT = 18,
    MOST_TIME_TICKS = 6,
    MOST_VALUE_TICKS = 4,
    WIDTH_UNITS = 1000 /* of the stretched inner picture */
};

/* Values, or their logarithms. */
typedef struct {
    double low, high, step;
    bool logarithmic;
} scale;

/* The least of 1, 2, 5, 10, 20... that covers `range` in at most `most` steps. */
static double round_step(double range, int most)
{
    double least = range / most, power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static scale scale_for(const plot *data)
{
    double least = INFINITY, most = 1;
    for (plot_style style = 0; style < PLOT_STYLES; style++) {
        for (size_t i = 0; data->points[style] != NULL && i < data->count; i++) {
            least = fmin(least, data->points[style][i].value);
            most = fmax(most, data->points[style][i].value);
        }
    }
    if (data->logarithmic) {
        double low = floor(log10(fmax(fmin(least, 1), 0.1)));
        return (scale){low, fmax(ceil(log10(most)), low + 1), 1, true};
    }
    double step = fmax(round_step(most, MOST_VALUE_TICKS), 1);
    return (scale){0, ceil(most / step) * step, step, false};
}

static double height_on(const scale *values, double level)
{
    return PLOT_HEIGHT * (1 - fmax(level - values->low, 0) / (values->high - values->low));
}

/* From 0 to 1. */
static double across(const plot_frame *frame, double seconds)
{
    return fmin(fmax((seconds - frame->span.from) / (frame->span.to - frame->span.from), 0), 1);
}

static void draw_spans(FILE *out, const plot_frame *frame, const char *class,
                       const time_span *spans, size_t count, int height)
{
    for (const time_span *span = spans; span < spans + count; span++) {
        double left = across(frame, span->from), right = across(frame, span->to);
        if (right > left)
            markup(out, "<rect class='%s' x='%.2f%%' width='%.2f%%' height='%d'/>", class,
                   100 * left, 100 * (right - left), height);
    }
}

static void draw_alarm(FILE *out, const plot_frame *frame, int height)
{
    double x = 100 * across(frame, frame->alarm);
    if (frame->alarm >= frame->span.from && frame->alarm <= frame->span.to)
        markup(out, "<line class='alarm' x1='%.2f%%' x2='%.2f%%' y2='%d'/>", x, x, height);
}

static void draw_time_ticks(FILE *out, const plot_frame *frame, int top)
{
    double step = fmax(round_step(frame->span.to - frame->span.from, MOST_TIME_TICKS), 1);
    for (int tick = (int)ceil(frame->span.from / step); tick * step <= frame->span.to; tick++) {
        double x = 100 * across(frame, tick * step);
        markup(out,
               "<line class='rule' x1='%.2f%%' x2='%.2f%%' y1='%d' y2='%d'/>"
               "<text class='when' x='%.2f%%' y='%d'>%.0f s</text>",
               x, x, top, top + 4, x, top + AXIS_HEIGHT - 2, tick * step);
    }
}

static void draw_value_ticks(FILE *out, const scale *values)
{
    for (int tick = 0; tick <= lround((values->high - values->low) / values->step); tick++) {
        double level = values->low + tick * values->step, y = height_on(values, level);
        char label[32];
        double value = values->logarithmic ? pow(10, level) : level;
        snprintf(label, sizeof label, "%g%s", value >= 1000 ? value / 1000 : value,
                 value >= 1000 ? "k" : "");
        markup(out,
               "<line class='rule' x2='100%%' y1='%.1f' y2='%.1f'/>"
               "<text class='value' x='-5' y='%.1f'>%s</text>",
               y, y, y + 4, label);
    }
}

static void draw_series(FILE *out, const plot_frame *frame, const scale *values, const plot *data,
                        plot_style style)
{
    const plot_point *points = data->points[style];
    markup(out, "<path class='%s' d='", style == PLOT_AREA ? "area" : "line");
    for (size_t i = 0; i < data->count; i++) {
        if (isnan(points[i].value))
            continue;
        double x = WIDTH_UNITS * across(frame, points[i].at);
        double y =
            height_on(values, values->logarithmic ? log10(points[i].value) : points[i].value);
        if (i == 0 || isnan(points[i - 1].value))
            markup(out, "M%.1f %.1f", x, style == PLOT_AREA ? PLOT_HEIGHT : y);
        markup(out, "L%.1f %.1f", x, y);
        if (style == PLOT_AREA && (i + 1 == data->count || isnan(points[i + 1].value)))
            markup(out, "V%d", PLOT_HEIGHT);
    }
    markup(out, "'/>");
}

void plot_draw(FILE *out, const plot_frame *frame, const plot *data)
{
    markup(out, "<figure class='plot'>\n<figcaption><b>%s</b>", data->title);
    for (plot_style style = 0; style < PLOT_STYLES; style++)
        if (data->names[style] != NULL)
            markup(out, " <span class='%s-key'>%s</span>", style == PLOT_AREA ? "area" : "line",
                   data->names[style]);
    markup(out, "</figcaption>\n<svg height='%d' role='img' aria-label='%s'>\n",
           PLOT_HEIGHT + AXIS_HEIGHT, data->title);
    scale values = scale_for(data);
    draw_spans(out, frame, "band", frame->bands, frame->band_count, PLOT_HEIGHT);
    draw_value_ticks(out, &values);
    draw_time_ticks(out, frame, PLOT_HEIGHT);
    markup(out, "\n<svg width='100%%' height='%d' viewBox='0 0 %d %d' preserveAspectRatio='none'>",
           PLOT_HEIGHT, WIDTH_UNITS, PLOT_HEIGHT);
    for (plot_style style = 0; style < PLOT_STYLES; style++)
        if (data->points[style] != NULL)
            draw_series(out, frame, &values, data, style);
    markup(out, "</svg>\n");
    draw_alarm(out, frame, PLOT_HEIGHT);
    markup(out, "</svg>\n</figure>\n");
}

void plot_lane(FILE *out, const plot_frame *frame, const char *name, const time_span *marks,
               size_t count)
{
    markup(out,
           "<figure class='plot lane'><figcaption>%s</figcaption>"
           "<svg height='%d' role='img' aria-label='%s'><rect class='track' width='100%%' "
           "height='%d'/>",
           name, LANE_HEIGHT, name, LANE_HEIGHT);
    draw_spans(out, frame, "mark", marks, count, LANE_HEIGHT);
    draw_alarm(out, frame, LANE_HEIGHT);
    markup(out, "</svg></figure>\n");
}

void plot_axis(FILE *out, const plot_frame *frame)
{
    markup(out, "<figure class='plot lane'><svg height='%d' aria-hidden='true'>", AXIS_HEIGHT);
    draw_time_ticks(out, frame, 0);
    markup(out, "</svg></figure>\n");
}
