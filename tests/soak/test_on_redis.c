#include "tests/soak/runs.h"

START_TEST(on_comes_through_every_kind_of_fault)
{
    soak_expect_on_to_hold("redis");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("soak on redis");
    tcase_add_test(soak_case(suite, "on"), on_comes_through_every_kind_of_fault);
    return suite;
}
