#include "loadtest/matrix/output.h"
#include "loadtest/matrix/story.h"
#include "loadtest/report/bars.h"
#include "loadtest/report/compare_page.h"
#include "loadtest/report/markup.h"
#include "tests/support/suite.h"

#include <stdlib.h>
#include <string.h>

#include "common/random.h"

#define MARKUP "</code><script>alert('x')</script><img src=\"x\">&amp;%s 茶"
#define AS_TEXT                                                                                    \
    "&#60;/code&#62;&#60;script&#62;alert(&#39;x&#39;)&#60;/script&#62;&#60;img "                  \
    "src=&#34;x&#34;&#62;&#38;amp;%s 茶"

static const char *contents(rig *r, const char *path)
{
    return rig_run(r, RIG_LIST("cat", path), NULL).output;
}

static void assert_inert(const char *page)
{
    static const char *const fetches[] = {"<script", "<img",     "<link",
                                          "@import", "url(http", "nan%"};
    for (size_t i = 0; i < sizeof fetches / sizeof *fetches; i++)
        ck_assert_msg(strstr(page, fetches[i]) == NULL, "the page has %s", fetches[i]);
}

#define ASSERT_HAS(page, text) ck_assert_msg(strstr(page, text) != NULL, "no %s", text)

START_TEST(a_sku_full_of_markup_stays_text)
{
    rig *r = rig_open();
    sale_result results[] = {
        {.plan = {.sku = MARKUP, .stock = 100},
         .lock = "<img>",
         .audited = true,
         .books = {.stock = 100, .sold = 400, .found[FINDING_OVERSOLD] = 300},
         .verdict = SALE_BROKE,
         .sentence = "Oversold " MARKUP},
        {.plan = {.sku = MARKUP, .stock = 100}, .lock = "on", .verdict = SALE_UNCLEAR},
    };
    const char *path = rig_path(r, "compare.html");
    ck_assert(compare_page_write(path, results, 2, NULL));
    const char *page = contents(r, path);
    assert_inert(page);
    ASSERT_HAS(page, "<code>" AS_TEXT "</code>");
    ASSERT_HAS(page, "Oversold " AS_TEXT);
    ASSERT_HAS(page, "400 sold, 300 too many");
    ASSERT_HAS(page, "not audited");
}
END_TEST

START_TEST(any_text_comes_back_from_its_escape)
{
    static const char alphabet[] = "<>&\"'#;%sd a\xc3\xa9";
    uint64_t seed = 7;
    for (int round = 0; round < 500; round++) {
        char text[24] = "", decoded[24] = "", *escaped;
        for (int64_t i = 0, length = random_between(&seed, 0, 23); i < length; i++)
            text[i] = alphabet[random_between(&seed, 0, sizeof alphabet - 2)];
        size_t size, length = 0;
        FILE *out = open_memstream(&escaped, &size);
        markup(out, "%s", text);
        fclose(out);
        ck_assert_ptr_null(strpbrk(escaped, "<>\"'"));
        for (char *at = escaped; *at != '\0'; at++)
            decoded[length++] = (char)(*at == '&' ? strtol(at + 2, &at, 10) : *at);
        ck_assert_str_eq(decoded, text);
        free(escaped);
    }
}
END_TEST

START_TEST(bars_are_to_scale_and_hatched_past_the_limit)
{
    char *chart;
    size_t size;
    FILE *out = open_memstream(&chart, &size);
    bar_chart(out, "sold", (bar[]){{"off", .value = 500}, {"on", .value = 100}}, 2, 100);
    fclose(out);
    ASSERT_HAS(chart, "class='excess' x='19.90%' y='29' width='79.60%'");
    ck_assert_ptr_null(strstr(strstr(chart, ">on<"), "excess"));
    ASSERT_HAS(strstr(chart, ">on<"), "width='19.90%'");
    free(chart);
}
END_TEST

static matrix_grid *grid_of_a_pause(void)
{
    static const matrix_event events[] = {
        {0, EVENT_ORDERED, BUYER_A, 0},     {1, EVENT_LOCKED, BUYER_A, 0},
        {2, EVENT_READ, BUYER_A, 1},        {3, EVENT_RENEWED, BUYER_A, 0},
        {4, EVENT_RENEWED, BUYER_A, 0},     {5, EVENT_FROZEN, BUYER_A, 0},
        {6, EVENT_LAPSED, BUYER_A, 0},      {7, EVENT_ORDERED, BUYER_B, 0},
        {8, EVENT_LOCKED, BUYER_B, 0},      {9, EVENT_WROTE, BUYER_B, 0},
        {10, EVENT_ANSWERED, BUYER_B, 201}, {11, EVENT_WROTE, BUYER_A, 0},
        {12, EVENT_RELEASED, BUYER_A, 0},   {13, EVENT_ANSWERED, BUYER_A, 201},
    };
    static matrix_grid grid = {.mode_count = 1, .scenario_count = 1};
    matrix_cell *cell = &grid.cells[0][0];
    *cell = (matrix_cell){&matrix_modes[7], matrix_scenarios[7], .seen = {.stock = 1, .sold = 2}};
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        evidence_add(&cell->seen, events[i]);
    cell->verdict = judge_sales(&cell->seen);
    return &grid;
}

START_TEST(a_timeline_follows_the_events)
{
    timeline line;
    story_tell(&grid_of_a_pause()->cells[0][0], &line);
    char holds[TIMELINE_LANES][16] = {""};
    for (size_t i = 0; i < line.count; i++) {
        holds[0][i] = ".#?"[line.rows[i].holds[0]];
        holds[1][i] = ".#?"[line.rows[i].holds[1]];
        ck_assert_pstr_eq(line.rows[i].wrong, i == 10 ? "oversold" : NULL);
    }
    ck_assert_str_eq(holds[0], ".####??????..");
    ck_assert_str_eq(holds[1], ".......##....");
    ck_assert_str_eq(line.rows[3].label, "renews 2 times");
    ck_assert_str_eq(line.rows[11].label, "releases late");
}
END_TEST

START_TEST(the_matrix_page_links_each_cell_to_its_timeline)
{
    rig *r = rig_open();
    matrix_grid *grid = grid_of_a_pause();
    cause_set(&grid->cells[0][0].verdict.reason, "%s", MARKUP);
    const char *path = rig_path(r, "matrix.html");
    ck_assert(matrix_write_page(path, grid, NULL));
    const char *page = contents(r, path);
    assert_inert(page);
    ASSERT_HAS(page, AS_TEXT);
    ASSERT_HAS(page, "href='#v6-pause'");
    ASSERT_HAS(strstr(page, "id='v6-pause'"), "✕ oversold");
}
END_TEST

START_TEST(a_page_that_cannot_be_written_says_why)
{
    cause why;
    ck_assert(!matrix_write_page("/dev/full", grid_of_a_pause(), &why));
    ck_assert_str_eq(why.text, "cannot write /dev/full: No space left on device");
    ck_assert(!matrix_write_page(rig_path(rig_open(), "no/such.html"), grid_of_a_pause(), &why));
    ASSERT_HAS(why.text, "no/such.html: No such file or directory");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("report");
    TCase *tests = test_case(suite, "pages");
    tcase_add_test(tests, a_sku_full_of_markup_stays_text);
    tcase_add_test(tests, any_text_comes_back_from_its_escape);
    tcase_add_test(tests, bars_are_to_scale_and_hatched_past_the_limit);
    tcase_add_test(tests, a_timeline_follows_the_events);
    tcase_add_test(tests, the_matrix_page_links_each_cell_to_its_timeline);
    tcase_add_test(tests, a_page_that_cannot_be_written_says_why);
    return suite;
}
