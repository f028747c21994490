/* More idempotency keys than the SQLite store keeps in memory, from two instances by turns. */
#include <stdio.h>
#include <stdlib.h>

#include "common/random.h"
#include "tests/store/books.h"

enum {
    KEYS = 65536 + 6000,
    BATCH_MAX = 1500
};

typedef char key_text[16];

static order_id ids[KEYS + 1];

static const char *name_key(key_text text, size_t number)
{
    snprintf(text, sizeof(key_text), "key-%zu", number);
    return text;
}

static store_status commit_keys(store *s, size_t first, size_t count, bool remember_ids)
{
    static order_line line = {"widget", 1};
    static order_record orders[BATCH_MAX];
    static order_entry entries[BATCH_MAX];
    static key_text keys[BATCH_MAX];
    for (size_t i = 0; i < count; i++) {
        orders[i] = (order_record){.id = order_id_make(), .line_count = 1, .lines = &line};
        entries[i] = (order_entry){&orders[i], name_key(keys[i], first + i)};
        if (remember_ids)
            ids[first + i] = orders[i].id;
    }
    return store_write(s, &(store_commit){.orders = entries, .order_count = count}, IN_TIME, NULL);
}

/* How many of these keys lead to their own orders. */
static size_t count_found(store *s, size_t first, size_t count)
{
    static order_lookup lookups[BATCH_MAX];
    static key_text keys[BATCH_MAX];
    for (size_t i = 0; i < count; i++)
        lookups[i].key = name_key(keys[i], first + i);
    store_view view = {.lookups = lookups, .lookup_count = count};
    ck_assert_int_eq(store_read(s, &view, IN_TIME, NULL), STORE_OK);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        found +=
            lookups[i].found && memcmp(&lookups[i].order.id, &ids[first + i], sizeof *ids) == 0;
        free(lookups[i].order.lines);
    }
    return found;
}

START_TEST(no_key_is_ever_forgotten)
{
    books b = books_start(_i);
    store *instances[] = {b.store, books_open(&b.options), books_open(&b.options)};
    store *sleeper = instances[2];
    uint64_t seed = 1;
    for (size_t done = 0, count; done < KEYS; done += count) {
        count = 1 + random_next(&seed) % (KEYS - done < BATCH_MAX ? KEYS - done : BATCH_MAX);
        store *s = instances[random_next(&seed) % 2];
        ck_assert_uint_eq(count_found(s, done, count < 50 ? count : 50), 0);
        ck_assert_int_eq(commit_keys(s, done, count, true), STORE_OK);
    }
    for (size_t i = 0; i < 3; i++) {
        /* The oldest, those around the edge of the 65,536 latest, and the newest. */
        const size_t firsts[] = {0, KEYS - 65536 - BATCH_MAX / 2, KEYS - BATCH_MAX};
        for (size_t range = 0; range < 3; range++) {
            ck_assert_int_eq(commit_keys(instances[i], firsts[range], 1, false), STORE_RACED);
            ck_assert_uint_eq(count_found(instances[i], firsts[range], BATCH_MAX), BATCH_MAX);
            ck_assert_int_eq(commit_keys(instances[i], firsts[range] + 1, 1, false), STORE_RACED);
        }
    }
    /* A key that one instance finds missing, and commits long after another took it. */
    ck_assert_uint_eq(count_found(sleeper, KEYS, 1), 0);
    ck_assert_int_eq(commit_keys(b.store, KEYS, 1, false), STORE_OK);
    for (size_t done = 0; done < 65536; done += BATCH_MAX)
        ck_assert_int_eq(commit_keys(b.store, KEYS + 1 + done, BATCH_MAX, false), STORE_OK);
    ck_assert_int_eq(commit_keys(sleeper, KEYS, 1, false), STORE_RACED);
    store_close(instances[1]);
    store_close(sleeper);
    books_end(&b);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("store keys");
    tcase_add_loop_test(test_case(suite, "both stores"), no_key_is_ever_forgotten, 0, STORE_KINDS);
    return suite;
}
