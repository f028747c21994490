/* The parts that need no server: lease, turn, agenda and pushed messages. */
#include "common/random.h"
#include "lockcore/lock/agenda.h"
#include "lockcore/lock/lease.h"
#include "lockcore/lock/protocol.h"
#include "lockcore/lock/turn.h"
#include "tests/support/suite.h"

#define MS(count) ((count)*NS_PER_MS)

static const lc_terms renewed = {.length = MS(3000), .renews = true};

START_TEST(a_lease_counts_from_the_ask_and_a_late_grant_is_refused)
{
    lc_lease lease;
    ck_assert(lc_lease_begin(&lease, &renewed, MS(1000), MS(2000)));
    ck_assert_int_lt(lc_lease_end(&lease), MS(4000));
    ck_assert_int_gt(lc_lease_end(&lease), MS(3900));
    ck_assert(!lc_lease_begin(&lease, &renewed, MS(1000), MS(2501)));
}
END_TEST

START_TEST(a_renewal_is_asked_for_once_and_a_late_reply_revives_nothing)
{
    lc_lease lease;
    lc_lease_begin(&lease, &renewed, 0, 0);
    ck_assert_int_eq(lc_lease_step(&lease, MS(900)), LC_LEASE_STANDS);
    ck_assert_int_eq(lc_lease_step(&lease, MS(1000)), LC_LEASE_RENEW);
    ck_assert_int_eq(lc_lease_step(&lease, MS(1001)), LC_LEASE_STANDS);
    lc_lease_confirm(&lease, &renewed, MS(1000), MS(2999));
    ck_assert_int_eq(lc_lease_step(&lease, MS(2999)), LC_LEASE_OVER);
}
END_TEST

START_TEST(an_expiry_that_was_seen_to_pass_cannot_be_moved)
{
    lc_expiry expiry = {100};
    ck_assert_int_eq(lc_expiry_left(&expiry, 40), 60);
    ck_assert(lc_expiry_move(&expiry, 200));
    ck_assert_int_eq(lc_expiry_left(&expiry, 200), 0);
    ck_assert(!lc_expiry_move(&expiry, 300));
    ck_assert_int_eq(lc_expiry_left(&expiry, 201), 0);
}
END_TEST

/* A model server, whose clock runs 1% fast, behind a link that delays and loses messages. */
START_TEST(a_holder_never_outlives_the_servers_lease)
{
    uint64_t seed = (uint64_t)_i;
    for (int run = 0; run < 500; run++) {
        lc_terms terms = {MS(random_between(&seed, 100, 5000)), MS(random_between(&seed, 1, 40000)),
                          random_between(&seed, 0, 4) > 0};
        int64_t server_lease = terms.length * 99 / 100 - MS(1);
        int64_t worst_delay = terms.length / random_between(&seed, 2, 20);
        bool lossy = random_between(&seed, 0, 1) == 1;
        int64_t granted_at = random_between(&seed, 0, worst_delay), now = granted_at;
        int64_t server_ends = granted_at + server_lease;
        lc_lease lease;
        ck_assert(lc_lease_begin(&lease, &terms, 0, now));
        lc_lease_start_hold(&lease, &terms, now);
        while (lc_lease_step(&lease, now = clock_later(now, lc_lease_due(&lease))) ==
               LC_LEASE_RENEW) {
            ck_assert(terms.renews);
            int64_t sent = now, arrived = sent + random_between(&seed, 0, worst_delay);
            now = arrived + random_between(&seed, 0, worst_delay);
            if (arrived >= server_ends || (lossy && random_between(&seed, 0, 2) == 0)) {
                lease.renew_at = now;
                continue;
            }
            server_ends = arrived + server_lease;
            lc_lease_confirm(&lease, &terms, sent, now);
            ck_assert_int_le(lc_lease_end(&lease), server_ends);
        }
        ck_assert_int_ge(now, lc_lease_end(&lease));
        ck_assert_int_le(lc_lease_end(&lease), server_ends);
        ck_assert_int_le(lc_lease_end(&lease), granted_at + terms.longest_hold);
        if (terms.renews && !lossy && worst_delay <= terms.length / 5)
            ck_assert_int_eq(lc_lease_end(&lease), granted_at + terms.longest_hold);
    }
}
END_TEST

START_TEST(a_turn_is_bounded_and_its_tokens_stay_below_the_next_grant)
{
    uint64_t seed = (uint64_t)_i;
    for (uint64_t number = 1; number < 300; number++) {
        uint64_t waiting = (uint64_t)random_between(&seed, 1, 2000), ticket = 1;
        int64_t now = 0, pace = random_between(&seed, 0, 4000);
        lc_turn turn = lc_turn_begin(number, waiting, now);
        while (lc_turn_hand_over(&turn, ticket + 1, now += pace))
            ticket++;
        ck_assert_uint_eq(turn.token, number * 1024 + ticket - 1);
        ck_assert(ticket <= waiting && ticket <= 1024 && now - pace < LC_LONGEST_TURN);
        ck_assert(ticket == waiting || ticket == 1024 || now >= LC_LONGEST_TURN);
    }
}
END_TEST

START_TEST(the_agenda_agrees_with_a_plain_list)
{
    enum {
        ITEMS = 50
    };
    uint64_t seed = (uint64_t)_i;
    lc_agenda agenda = {0};
    lc_agenda_item items[ITEMS] = {{0}};
    int64_t due[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        due[i] = CLOCK_NEVER;
    ck_assert(lc_agenda_reserve(&agenda, ITEMS));
    for (int step = 0; step < 5000; step++) {
        int64_t which = random_between(&seed, 0, ITEMS - 1), soonest = CLOCK_NEVER;
        due[which] = random_between(&seed, 0, 4) == 0 ? CLOCK_NEVER : random_between(&seed, 0, 999);
        lc_agenda_set(&agenda, &items[which], due[which]);
        for (int i = 0; i < ITEMS; i++)
            soonest = clock_earlier(soonest, due[i]);
        ck_assert_int_eq(lc_agenda_next(&agenda), soonest);
        int64_t now = random_between(&seed, 0, 300);
        lc_agenda_item *taken = lc_agenda_take(&agenda, now);
        ck_assert(taken == NULL ? soonest > now : due[taken - items] == soonest && soonest <= now);
        if (taken != NULL)
            due[taken - items] = CLOCK_NEVER;
    }
    lc_agenda_free(&agenda);
}
END_TEST

START_TEST(a_push_is_read_whole_or_refused)
{
    lc_push push;
    const char *text = "7 1798908729123456 lockcore: 1 2";
    ck_assert(lc_read_push(text, strlen(text), &push));
    ck_assert(push.serial == 7 && push.number == UINT64_C(1798908729123456));
    ck_assert_str_eq(push.key.data, "lockcore: 1 2");
    ck_assert_uint_eq(push.key.size, 13);
    const char *bad[] = {"", "7", "7 ", "7 8", "hello there you"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        ck_assert(!lc_read_push(bad[i], strlen(bad[i]), &push));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore decisions");
    TCase *tests = test_case(suite, "decisions");
    tcase_add_test(tests, a_lease_counts_from_the_ask_and_a_late_grant_is_refused);
    tcase_add_test(tests, a_renewal_is_asked_for_once_and_a_late_reply_revives_nothing);
    tcase_add_test(tests, an_expiry_that_was_seen_to_pass_cannot_be_moved);
    tcase_add_loop_test(tests, a_holder_never_outlives_the_servers_lease, 0, 3);
    tcase_add_loop_test(tests, a_turn_is_bounded_and_its_tokens_stay_below_the_next_grant, 0, 3);
    tcase_add_loop_test(tests, the_agenda_agrees_with_a_plain_list, 0, 3);
    tcase_add_test(tests, a_push_is_read_whole_or_refused);
    return suite;
}
