/* What every test program shares. The program defines test_suite(); main() is in suite.c. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include <check.h>

#include "common/clock.h"

Suite *test_suite(void);

/* Adds a case whose time limit suits real servers on a busy machine. The suite owns it. */
TCase *test_case(Suite *suite, const char *name);

/* Polls until `condition` holds, and fails the test if it has not within 20 s. */
#define WAIT_UNTIL(condition)                                                                      \
    do {                                                                                           \
        int64_t give_up_at = clock_after_ms(20000);                                                \
        while (!(condition)) {                                                                     \
            ck_assert_msg(clock_now() < give_up_at, "never came true: %s", #condition);            \
            clock_sleep_ms(2);                                                                     \
        }                                                                                          \
    } while (0)

#endif
