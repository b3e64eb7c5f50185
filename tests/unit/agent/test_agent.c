#include "unit.h"

#include <string.h>

#include "agent/bill.h"
#include "agent/fence.h"
#include "agent/secret.h"
#include "agent/server.h"
#include "agent/window.h"
#include "base/text.h"

#define KEY "sk-0123456789"

static void finds_fenced_blocks(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"See:\n```python\na\n```\nand\n~~~sh x\nb\n~~~", "python:a\nsh:b\n"},
        {"```Python\r\na\r\n```\r\n", "python:a\n"},
        {"1. Run:\n   ```py\n   if a:\n       b\n   ```", "py:if a:\n    b\n"},
        {"````py\n```\n~~~~\n````", "py:```\n~~~~\n"},
        {"```py\ns = '''\n    ```\n'''\n```", "py:s = '''\n    ```\n'''\n"},
        {"```\n```sh\n```\n```py\na\n```", "py:a\n"},
        {"```sh ls``` is inline\n```py\na\n```", "py:a\n"},
        {"```sh\nrm -r /work/", ""},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        owned(cJSON) *blocks = fence_find_all(cases[i][0]);
        scoped(buffer) found = {0};
        const cJSON *block;
        cJSON_ArrayForEach (block, blocks)
            buffer_printf(&found, "%s:%s", json_string(block, "language"),
                          json_string(block, "code"));
        assert_string_equal(buffer_text(&found), cases[i][1]);
    }
}

static void a_rate_waits_for_the_oldest_that_must_go(void **state)
{
    (void)state;
    scoped(window) r = {0};
    error err;
    assert_true(rate_parse(&r.limit, "100/m", &err));
    assert_int_equal(window_wait(&r, 500, 0), 0);
    window_spend(&r, 40, 0);
    window_spend(&r, 40, 10000);
    assert_int_equal(window_wait(&r, 20, 20000), 0);
    assert_int_equal(window_wait(&r, 21, 20000), 40000);
    assert_int_equal(window_wait(&r, 61, 20000), 50000);
    assert_int_equal(window_wait(&r, 500, 20000), 50000);
    assert_int_equal(window_wait(&r, 60, 60000), 0);
    assert_int_equal(window_wait(&r, 500, 70000), 0);
}

static void refuses_bad_rates_and_prices(void **state)
{
    (void)state;
    static const char *const texts[] = {"",   "5",   "5/",   "0/m",    "5/0s",    "-1/m",
                                        "m=", "m=1", "=1,2", "m=1,-2", "m=nan,1", "m=1,2x"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        error err;
        assert_false(rate_parse(&(rate){0}, texts[i], &err));
        assert_false(
            bill_open(&(bill){0}, &(strlist){(char *[]){(char *)texts[i], NULL}, 1}, &err));
    }
}

static void a_cost_is_known_only_if_every_model_has_a_price(void **state)
{
    (void)state;
    strlist prices = {(char *[]){"a=9,9", "a=2,10", "ab=1,1", NULL}, 3};
    bill b;
    error err;
    assert_true(bill_open(&b, &prices, &err));
    bill_add(&b, "a", 1000000, 500000);
    assert_true(bill_has_cost(&b) && b.cost == 7);
    bill_add(&b, "b", 1, 1);
    assert_false(bill_has_cost(&b));
}

/* Making a server connects to nothing. */
static void a_key_goes_only_where_it_is_safe(void **state)
{
    (void)state;
    static const struct {
        const char *url, *key, *refusal;
    } cases[] = {
        {"https://model.invalid/v1", KEY, NULL},
        {"http://127.0.0.1:8080/v1", KEY, NULL},
        {"http://[::1]:8080", KEY, NULL},
        {"HTTP://LocalHost", KEY, NULL},
        {"http://model.invalid", NULL, NULL},
        {"http://model.invalid", KEY, "clear text"},
        {"http://127.0.0.1.model.invalid", KEY, "clear text"},
        {"http://localhost.model.invalid", KEY, "clear text"},
        {"http://127.0.0.1@model.invalid", KEY, "credential"},
        {"https://model.invalid/?key=" KEY, KEY, "credential"},
        {"https://model.invalid", KEY "\r\nX: y", "more than a key"},
        {"https://api.openai.com/v1", NULL, "set OPENAI_API_KEY"},
        {"file:///etc/passwd", NULL, "must be an http"},
        {"localhost:8080", NULL, "must be an http"},
        {"", NULL, "must be an http"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        error err = {0};
        owned(server) *s = server_new(&dialect_openai, cases[i].url, cases[i].key, 1000, &err);
        assert_int_equal(s == NULL, cases[i].refusal != NULL);
        if (cases[i].refusal) {
            assert_contains(err.message, cases[i].refusal);
            assert_null(strstr(err.message, KEY));
        }
    }
}

static void a_key_leaves_the_environment_under_every_name(void **state)
{
    (void)state;
    setenv("TEST_KEY", " " KEY "\r\n", 1);
    setenv("TEST_COPY", "Bearer " KEY, 1);
    setenv("TEST_OTHER", "sk-other", 1);
    autofree char *key = secret_withdraw("TEST_KEY");
    assert_string_equal(key, KEY);
    assert_true(!getenv("TEST_KEY") && !getenv("TEST_COPY") && getenv("TEST_OTHER"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_fenced_blocks),
        cmocka_unit_test(a_rate_waits_for_the_oldest_that_must_go),
        cmocka_unit_test(refuses_bad_rates_and_prices),
        cmocka_unit_test(a_cost_is_known_only_if_every_model_has_a_price),
        cmocka_unit_test(a_key_goes_only_where_it_is_safe),
        cmocka_unit_test(a_key_leaves_the_environment_under_every_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
