#include "loadtest/report/timeline.h"

#include "loadtest/report/page.h"

extern const char embedded_loadtest_report_palette_css[];
extern const char embedded_loadtest_report_timeline_css[];

/* In pixels. Across, all is placed from an axis between the lanes, whose own place is a share of
 * the width: the picture narrows on a phone and its text does not shrink. */
enum {
    HEAD_HEIGHT = 26,
    ROW_HEIGHT = 23,
    TICK_GAP = 5,
    FLAG_HEIGHT = 26,
    WAIT_HEIGHT = 16, /* added where time visibly passed */
    WAIT_MS = 100,
    LANE_OFFSET = 12,
    BAR_WIDTH = 16,
    LABEL_OFFSET = 27,
    KEY_HEIGHT = 46,
    SHEET_WIDTH = 560,
    SHEET_MARGIN = 20,
    TITLE_HEIGHT = 54
};

#define OPEN_AXIS "<svg x='55%%' overflow='visible'>\n"

static const struct {
    const char *class, *outline;
} marks[] = {
    [MARK_STEP] = {"step", "m-2.5 0a2.5 2.5 0 0 0 5 0a2.5 2.5 0 0 0-5 0"},
    [MARK_READ] = {"read", "m-4 0a4 4 0 0 0 8 0a4 4 0 0 0-8 0"},
    [MARK_WRITE] = {"write", "m-3.5-3.5h7v7h-7z"},
    [MARK_RENEWAL] = {"tick", "m-7 0h14"},
    [MARK_FAULT] = {"fault", "m0-4.5l4.5 8h-9z"},
};

typedef struct {
    int middle[TIMELINE_ROWS];
    int height;
} layout;

static int ticks_height(const timeline_row *row)
{
    return row->mark == MARK_RENEWAL ? (row->repeats - 1) * TICK_GAP : 0;
}

static layout lay_out(const timeline *line)
{
    layout places = {.height = HEAD_HEIGHT};
    for (size_t i = 0; i < line->count; i++) {
        const timeline_row *row = &line->rows[i];
        if (i > 0 && row->ms - row[-1].ms >= WAIT_MS)
            places.height += WAIT_HEIGHT;
        int height = ROW_HEIGHT + ticks_height(row);
        places.middle[i] = places.height + height / 2;
        places.height += height + (row->wrong != NULL ? FLAG_HEIGHT : 0);
    }
    places.height += 8;
    return places;
}

static int beside_axis(int lane, int distance)
{
    return lane == 0 ? -distance : distance;
}

static void draw_label(FILE *out, int lane, int y, const char *class, const char *text)
{
    markup(out, "<text class='%s' x='%d' y='%d' text-anchor='%s'>%s</text>", class,
           beside_axis(lane, LABEL_OFFSET), y + 4, lane == 0 ? "end" : "start", text);
}

static void draw_mark(FILE *out, timeline_mark mark, int x, int y)
{
    markup(out, "<path d='M%d %d%s'/>", x, y, marks[mark].outline);
}

static void draw_hold(FILE *out, timeline_hold hold, int x, int top, int bottom)
{
    markup(out, "<rect class='%s' x='%d' y='%d' width='%d' height='%d' rx='3'/>\n",
           hold == HOLD_HELD ? "held" : "lapsed", x - BAR_WIDTH / 2, top, BAR_WIDTH, bottom - top);
}

static void draw_lane(FILE *out, const timeline *line, const layout *places, int lane)
{
    int x = beside_axis(lane, LANE_OFFSET);
    draw_label(out, lane, HEAD_HEIGHT / 2 - 3, "name", line->lanes[lane]);
    markup(out, "<line class='lane' x1='%d' x2='%d' y1='2' y2='%d'/>\n", x, x, places->height);
    for (size_t from = 0, to = 0; from < line->count; from = to) {
        timeline_hold hold = line->rows[from].holds[lane];
        while (to < line->count && line->rows[to].holds[lane] == hold)
            to++;
        if (hold != HOLD_NONE)
            draw_hold(out, hold, x, places->middle[from],
                      to < line->count ? places->middle[to] : places->height + 4);
    }
}

/* What lies under the lanes: a row's band, and its time. */
static void draw_ground(FILE *out, const timeline_row *row, int y)
{
    int top = y - ROW_HEIGHT / 2;
    if (row->wrong != NULL)
        markup(out, "<rect class='wrong-band' x='1' y='%d' width='99.4%%' height='%d' rx='5'/>",
               top, ROW_HEIGHT + FLAG_HEIGHT - 1);
    else if (row->mark == MARK_FAULT)
        markup(out, "<rect class='band' y='%d' width='100%%' height='%d' rx='5'/>", top,
               ROW_HEIGHT - 1);
    markup(out, "<text class='time' x='32' y='%d' text-anchor='end'>%.0f</text>\n", y + 4, row->ms);
}

static void draw_row(FILE *out, const timeline_row *row, int y)
{
    markup(out, "<g class='%s'>", marks[row->mark].class);
    if (row->lane == LANE_NONE) {
        markup(out,
               "<rect class='band' x='-30' y='%d' width='60' height='%d'/>"
               "<text y='%d' text-anchor='middle'>%s</text>",
               y - ROW_HEIGHT / 2, ROW_HEIGHT - 1, y + 4, row->label);
    } else {
        for (int down = 0; down <= ticks_height(row); down += TICK_GAP)
            draw_mark(out, row->mark, beside_axis(row->lane, LANE_OFFSET),
                      y - ticks_height(row) / 2 + down);
        draw_label(out, row->lane, y, "event", row->label);
    }
    markup(out, "</g>\n");
    if (row->wrong != NULL)
        markup(out,
               "<rect class='wrong-flag' x='-56' y='%d' width='112' height='20' rx='5'/>"
               "<text class='wrong-word' y='%d' text-anchor='middle'>✕ %s</text>\n",
               y + 13, y + 27, row->wrong);
}

static void draw_picture(FILE *out, const timeline *line, const layout *places)
{
    markup(out, "<text class='time' x='32' y='%d' text-anchor='end'>ms</text>\n",
           HEAD_HEIGHT / 2 + 1);
    for (size_t i = 0; i < line->count; i++)
        draw_ground(out, &line->rows[i], places->middle[i]);
    markup(out, OPEN_AXIS);
    for (int lane = 0; lane < TIMELINE_LANES && line->lanes[lane] != NULL; lane++)
        draw_lane(out, line, places, lane);
    for (size_t i = 0; i < line->count; i++)
        draw_row(out, &line->rows[i], places->middle[i]);
    markup(out, "</svg>\n");
}

void timeline_draw(FILE *out, const timeline *line, const char *title)
{
    layout places = lay_out(line);
    markup(out, "<svg class='timeline' width='100%%' height='%d' role='group' aria-label='%s'>\n",
           places.height, title);
    draw_picture(out, line, &places);
    markup(out, "</svg>\n");
}

static void draw_key_text(FILE *out, int x, int y, const char *text)
{
    markup(out, "<text class='key' x='%d' y='%d'>%s</text>\n", x + 14, y + 4, text);
}

static void draw_key(FILE *out)
{
    static const struct {
        timeline_mark mark;
        int x;
        const char *meaning;
    } signs[] = {{MARK_READ, 9, "read"},
                 {MARK_WRITE, 70, "write"},
                 {MARK_RENEWAL, 140, "renewal"},
                 {MARK_FAULT, 225, "fault"}};
    draw_hold(out, HOLD_HELD, 9, 4, 20);
    draw_key_text(out, 9, 12, "holds the lock");
    draw_hold(out, HOLD_LAPSED, 140, 4, 20);
    draw_key_text(out, 140, 12, "goes on without it");
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        markup(out, "<g class='%s'>", marks[signs[i].mark].class);
        draw_mark(out, signs[i].mark, signs[i].x, 35);
        markup(out, "</g>");
        draw_key_text(out, signs[i].x, 35, signs[i].meaning);
    }
}

void timeline_draw_key(FILE *out)
{
    markup(out, "<svg class='timeline key-strip' width='100%%' height='%d'>\n", KEY_HEIGHT);
    draw_key(out);
    markup(out, "</svg>\n");
}

bool timeline_write(const char *path, const timeline *line, const char *title, cause *why)
{
    FILE *out = report_file_open(path, why);
    if (out == NULL)
        return false;
    layout places = lay_out(line);
    int key_top = TITLE_HEIGHT + places.height + 12;
    int height = key_top + KEY_HEIGHT + 12;
    markup(out,
           "<svg xmlns='http://www.w3.org/2000/svg' class='timeline' width='%d' height='%d'"
           " viewBox='0 0 %d %d'>\n<title>%s</title>\n",
           SHEET_WIDTH, height, SHEET_WIDTH, height, title);
    fprintf(out, "<style>\n%s%s</style>\n", embedded_loadtest_report_palette_css,
            embedded_loadtest_report_timeline_css);
    markup(out,
           "<rect class='sheet' x='1' y='1' width='%d' height='%d' rx='10'/>\n"
           "<text class='title' x='%d' y='34'>%s</text>\n"
           "<svg x='%d' y='%d' width='%d' height='%d'>\n",
           SHEET_WIDTH - 2, height - 2, SHEET_MARGIN, title, SHEET_MARGIN, TITLE_HEIGHT,
           SHEET_WIDTH - 2 * SHEET_MARGIN, places.height);
    draw_picture(out, line, &places);
    markup(out, "</svg>\n<svg x='%d' y='%d'>\n", SHEET_MARGIN, key_top);
    draw_key(out);
    markup(out, "</svg>\n</svg>\n");
    return report_file_close(out, path, why);
}
