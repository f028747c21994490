/* Seeded random groups of commits, on each store and on a plain model, which must agree. The groups
 * go straight to the backend, since through the writer they would depend on timing. */
#include <stdio.h>
#include <stdlib.h>

#include "common/random.h"
#include "service/store/backend.h"
#include "tests/store/books.h"

enum {
    SEEDS = 2,
    ROUNDS = 150,
    ITEMS = 8,
    KEYS = 150,
    GROUP_MAX = 4,
    PARTS_MAX = 3, /* of changes, orders, lines and cancels */
    ORDERS_MAX = ROUNDS * GROUP_MAX * PARTS_MAX
};

typedef struct {
    stock_row reads[PARTS_MAX];
    stock_change changes[PARTS_MAX];
    order_line lines[PARTS_MAX][PARTS_MAX];
    order_record orders[PARTS_MAX];
    order_entry entries[PARTS_MAX];
    const order_record *cancels[PARTS_MAX];
    store_commit commit;
} trial;

static uint64_t seed;
static char key_texts[KEYS][8];
static trial trials[ROUNDS][GROUP_MAX];

static struct {
    stock_row rows[ITEMS];
    order_record *orders[ORDERS_MAX];
    size_t order_count;
    const order_record *by_key[KEYS];
} model;

static size_t below(size_t bound)
{
    return (size_t)(random_next(&seed) % bound);
}

static size_t item_of(const char *sku)
{
    return (size_t)(sku[0] - 'a');
}

static size_t key_of(const char *key)
{
    return strtoul(key, NULL, 10);
}

static void invent_changes(trial *t)
{
    size_t first = below(ITEMS);
    for (size_t i = 0; i < t->commit.change_count; i++) {
        t->reads[i] = model.rows[(first + i) % ITEMS];
        if (below(20) == 0)
            t->reads[i].version++;
        t->changes[i] = (stock_change){.read = &t->reads[i],
                                       .available = random_between(&seed, 0, 9),
                                       .sold_delta = random_between(&seed, -3, 6),
                                       .supplied_delta = random_between(&seed, -3, 3),
                                       .overwrites = below(5) == 0};
    }
}

static void invent_orders(trial *t)
{
    size_t first_key = below(KEYS);
    for (size_t i = 0; i < t->commit.order_count; i++) {
        t->orders[i] = (order_record){.id = order_id_make(),
                                      .token = random_next(&seed),
                                      .line_count = 1 + below(PARTS_MAX),
                                      .lines = t->lines[i]};
        size_t first = below(ITEMS);
        for (size_t line = 0; line < t->orders[i].line_count; line++)
            t->lines[i][line] = (order_line){.sku = {model.rows[(first + line) % ITEMS].sku[0]},
                                             .quantity = random_between(&seed, 1, 1000)};
        const char *key = below(4) == 0 ? key_texts[(first_key + i) % KEYS] : NULL;
        t->entries[i] = (order_entry){&t->orders[i], key};
    }
}

/* Members of a group are made from the same state, and often want what their neighbour wants. */
static void invent(trial *t, const trial *neighbour)
{
    t->commit = (store_commit){.rule = (store_rule)below(3),
                               .changes = t->changes,
                               .change_count = below(PARTS_MAX + 1),
                               .orders = t->entries,
                               .order_count = below(PARTS_MAX + 1),
                               .cancels = t->cancels};
    invent_changes(t);
    invent_orders(t);
    if (model.order_count >= 2 && below(3) == 0) {
        size_t first = below(model.order_count - 1);
        t->commit.cancel_count = 1 + below(2);
        t->cancels[0] = model.orders[first];
        t->cancels[1] = model.orders[first + 1];
    }
    if (neighbour == NULL || below(3) != 0)
        return;
    if (neighbour->commit.cancel_count > 0) {
        t->cancels[0] = neighbour->cancels[0];
        t->commit.cancel_count = 1;
    } else if (t->commit.order_count == 1) {
        t->entries[0].key = neighbour->entries[0].key;
    }
}

static bool move_row(store_rule rule, const stock_change *change, stock_row *row)
{
    if (rule == STORE_FENCED && row->version != change->read->version)
        return false;
    if (rule == STORE_FENCED && row->version != 0 &&
        (row->available != change->read->available || row->sold != change->read->sold ||
         row->supplied != change->read->supplied))
        return false;
    int64_t available = change->available;
    int64_t supplied_delta = change->supplied_delta;
    if (rule == STORE_ATOMIC && change->overwrites)
        supplied_delta = available - row->available + change->sold_delta;
    else if (rule == STORE_ATOMIC)
        available = row->available + supplied_delta - change->sold_delta;
    row->available = available;
    row->sold += change->sold_delta;
    row->supplied += supplied_delta;
    row->version++;
    return available >= 0;
}

static void assert_same_row(const stock_row *got, const stock_row *wanted)
{
    ck_assert_str_eq(got->sku, wanted->sku);
    ck_assert_int_eq(got->available, wanted->available);
    ck_assert_int_eq(got->sold, wanted->sold);
    ck_assert_int_eq(got->supplied, wanted->supplied);
    ck_assert_uint_eq(got->version, wanted->version);
}

static store_status apply_to_model(trial *t)
{
    const store_commit *commit = &t->commit;
    for (size_t i = 0; i < commit->order_count; i++)
        if (t->entries[i].key != NULL && model.by_key[key_of(t->entries[i].key)] != NULL)
            return STORE_RACED;
    for (size_t i = 0; i < commit->cancel_count; i++)
        if (t->cancels[i]->cancelled)
            return STORE_RACED;
    stock_row rows[ITEMS];
    memcpy(rows, model.rows, sizeof rows);
    for (size_t i = 0; i < commit->change_count; i++)
        if (!move_row(commit->rule, &t->changes[i], &rows[item_of(t->reads[i].sku)]))
            return STORE_STALE;
    memcpy(model.rows, rows, sizeof rows);
    for (size_t i = 0; i < commit->change_count && commit->rule == STORE_ATOMIC; i++)
        assert_same_row(&t->changes[i].after, &rows[item_of(t->reads[i].sku)]);
    for (size_t i = 0; i < commit->cancel_count; i++)
        ((order_record *)t->cancels[i])->cancelled = true;
    for (size_t i = 0; i < commit->order_count; i++) {
        model.orders[model.order_count++] = &t->orders[i];
        if (t->entries[i].key != NULL)
            model.by_key[key_of(t->entries[i].key)] = &t->orders[i];
    }
    return STORE_OK;
}

static void assert_same_order(const order_record *got, const order_record *wanted)
{
    ck_assert_mem_eq(&got->id, &wanted->id, sizeof got->id);
    ck_assert(got->cancelled == wanted->cancelled && got->token == wanted->token);
    ck_assert_uint_eq(got->line_count, wanted->line_count);
    for (size_t i = 0; i < got->line_count; i++) {
        ck_assert_str_eq(got->lines[i].sku, wanted->lines[i].sku);
        ck_assert_int_eq(got->lines[i].quantity, wanted->lines[i].quantity);
    }
}

static void compare_reads(store *s)
{
    stock_row rows[ITEMS];
    memcpy(rows, model.rows, sizeof rows);
    size_t key = below(KEYS);
    const order_record *wanted[] = {
        model.order_count > 0 ? model.orders[below(model.order_count)] : NULL, model.by_key[key]};
    order_lookup lookups[] = {{.order.id = wanted[0] != NULL ? wanted[0]->id : order_id_make()},
                              {.key = key_texts[key]}};
    ck_assert_int_eq(store_read(s, &(store_view){rows, ITEMS, lookups, 2}, IN_TIME, NULL),
                     STORE_OK);
    for (size_t i = 0; i < ITEMS; i++)
        assert_same_row(&rows[i], &model.rows[i]);
    for (size_t i = 0; i < 2; i++) {
        ck_assert(lookups[i].found == (wanted[i] != NULL));
        if (wanted[i] != NULL)
            assert_same_order(&lookups[i].order, wanted[i]);
        free(lookups[i].order.lines);
    }
}

static void compare_order_pages(store *s)
{
    size_t seen = 0;
    store_page page = {0};
    do {
        page.limit = 1 + below(below(2) ? 4 : 200);
        ck_assert_int_eq(store_list_orders(s, &page, IN_TIME, NULL), STORE_OK);
        ck_assert_uint_le(seen + page.count, model.order_count);
        for (size_t i = 0; i < page.count; i++)
            assert_same_order(&page.orders[i], model.orders[seen++]);
        ck_assert((page.next[0] != '\0') == (seen < model.order_count));
        ck_assert(page.count == page.limit || page.next[0] == '\0');
        store_page_free(&page);
        memcpy(page.after, page.next, sizeof page.after);
    } while (page.after[0] != '\0');
}

static void compare_audited_row(void *visits, const stock_row *row)
{
    stock_row wanted = model.rows[item_of(row->sku)];
    wanted.sold = 0;
    for (size_t i = 0; i < model.order_count; i++) {
        const order_record *order = model.orders[i];
        for (size_t line = 0; line < order->line_count && !order->cancelled; line++)
            if (strcmp(order->lines[line].sku, row->sku) == 0)
                wanted.sold += order->lines[line].quantity;
    }
    assert_same_row(row, &wanted);
    ++*(size_t *)visits;
}

static void play_round(backend *target, trial *group, size_t *outcomes)
{
    commit_slot slots[GROUP_MAX] = {0};
    size_t size = 1 + below(GROUP_MAX);
    for (size_t i = 0; i < size; i++) {
        invent(&group[i], i > 0 ? &group[i - 1] : NULL);
        slots[i] = (commit_slot){&group[i].commit, .next = i + 1 < size ? &slots[i + 1] : NULL};
    }
    cause why;
    ck_assert_msg(target->begin_group(target, IN_TIME, &why) == STORE_OK, "%s", why.text);
    ck_assert_msg(target->commit_group(target, slots, IN_TIME, &why) == STORE_OK, "%s", why.text);
    for (size_t i = 0; i < size; i++) {
        ck_assert_int_eq(slots[i].status, apply_to_model(&group[i]));
        outcomes[slots[i].status]++;
    }
}

START_TEST(the_store_agrees_with_the_model)
{
    seed = (uint64_t)(_i / STORE_KINDS);
    for (size_t i = 0; i < ITEMS; i++)
        model.rows[i].sku[0] = (char)('a' + i);
    for (size_t i = 0; i < KEYS; i++)
        snprintf(key_texts[i], sizeof key_texts[i], "%zu", i);
    books b = books_start(_i % STORE_KINDS);
    backend *target;
    ck_assert_int_eq(
        (b.redis ? redis_backend_open : sqlite_backend_open)(&b.options, &target, NULL), STORE_OK);
    size_t outcomes[STORE_RACED + 1] = {0};
    for (size_t round = 1; round <= ROUNDS; round++) {
        play_round(target, trials[round - 1], outcomes);
        compare_reads(b.store);
        if (round % 50 != 0)
            continue;
        compare_order_pages(b.store);
        size_t visits = 0;
        ck_assert_int_eq(store_audit(b.store, NULL, compare_audited_row, &visits, 20000, NULL),
                         STORE_OK);
        ck_assert_uint_eq(visits, ITEMS);
    }
    ck_assert(outcomes[STORE_OK] > 100 && outcomes[STORE_STALE] > 20 && outcomes[STORE_RACED] > 20);
    target->close(target);
    books_end(&b);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("store model");
    tcase_add_loop_test(test_case(suite, "both stores"), the_store_agrees_with_the_model, 0,
                        SEEDS * STORE_KINDS);
    return suite;
}
