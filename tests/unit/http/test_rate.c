#include "unit.h"

#include "http/rate.h"

TEST(reads_rates)
{
    rate r;
    error err;
    assert_true(rate_parse(&r, "600/m", &err) && r.count == 600 && r.period_ms == 60000);
    assert_true(rate_parse(&r, "10/30s", &err) && r.count == 10 && r.period_ms == 30000);

    static const char *const wrong[] = {"",     "50",   "50/", "/s",  "0/s",
                                        "-1/s", "5/0s", "5/x", "1/2d"};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        assert_false(rate_parse(&r, wrong[i], &err));
        assert_contains(err.message, "50/s");
    }
}

TEST(allows_a_burst_and_then_the_steady_rate)
{
    rate limit = {4, 1000};
    uint64_t repaid = 0, now = 5000000;
    for (int i = 0; i < 4; i++)
        assert_int_equal(rate_take(&repaid, limit, now), 0);

    assert_int_equal(rate_take(&repaid, limit, now), 250000);
    assert_int_equal(rate_take(&repaid, limit, now + 249999), 1);
    assert_int_equal(rate_take(&repaid, limit, now + 250000), 0);
    assert_int_equal(rate_take(&repaid, limit, now + 250000), 250000);
}

TEST(a_long_pause_earns_only_one_burst)
{
    rate limit = {4, 1000};
    uint64_t repaid = 0, allowed = 0;
    for (int i = 0; i < 100; i++)
        allowed += rate_take(&repaid, limit, 3600000000) == 0;
    assert_int_equal(allowed, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_rates),
        cmocka_unit_test(allows_a_burst_and_then_the_steady_rate),
        cmocka_unit_test(a_long_pause_earns_only_one_burst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
