#include "loadtest/report/bars.h"

#include <math.h>

#include "loadtest/report/markup.h"

enum {
    TEXT_HEIGHT = 19,
    BAR_HEIGHT = 14,
    GROUP_GAP = 10
};

static int room_for(const bar *one)
{
    return (one->label != NULL ? GROUP_GAP : 0) + TEXT_HEIGHT + BAR_HEIGHT + 2;
}

static void draw_box(FILE *out, const char *class, double from, double to, int y)
{
    markup(out, "<rect class='%s' x='%.2f%%' y='%d' width='%.2f%%' height='%d'/>", class, from, y,
           to - from, BAR_HEIGHT);
}

static void draw_bar(FILE *out, const bar *one, double percent_each, double limit, int bottom)
{
    int y = bottom - BAR_HEIGHT - 2;
    markup(out, "<text y='%d' class='label'>%s</text><text x='58' y='%d'>%s</text>", y - 5,
           one->label != NULL ? one->label : "", y - 5, one->figure);
    double within = limit > 0 ? fmin(one->value, limit) : one->value;
    draw_box(out, one->pale ? "pale" : "bar", 0, fmax(within, 0) * percent_each, y);
    if (one->value > within)
        draw_box(out, "excess", within * percent_each, one->value * percent_each, y);
    if (limit > 0)
        markup(out, "<line class='limit' x1='%.2f%%' x2='%.2f%%' y1='%d' y2='%d'/>",
               limit * percent_each, limit * percent_each, y - 2, bottom);
    markup(out, "\n");
}

void bar_chart(FILE *out, const char *title, const bar *bars, size_t count, double limit)
{
    double most = limit;
    int height = 0;
    for (size_t i = 0; i < count; i++) {
        most = fmax(most, bars[i].value);
        height += room_for(&bars[i]);
    }
    markup(out, "<svg class='bars' width='100%%' height='%d' role='img' aria-label='%s'>\n", height,
           title);
    if (limit > 0)
        markup(out, "<pattern id='excess' width='6' height='6' patternUnits='userSpaceOnUse'"
                    " patternTransform='rotate(45)'><rect width='3' height='6'/></pattern>\n");
    int bottom = 0;
    for (size_t i = 0; i < count; i++) {
        bottom += room_for(&bars[i]);
        draw_bar(out, &bars[i], most > 0 ? 99.5 / most : 0, limit, bottom);
    }
    markup(out, "</svg>\n");
}
