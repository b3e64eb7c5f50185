#include "unit.h"

#include "backend/docker/answer.h"
#include "base/text.h"

static void count_message(void *count, __attribute__((unused)) const cJSON *message)
{
    ++*(int *)count;
}

/* The number of messages in a stream that comes a byte at a time, or -1 if it fails. */
static int read_stream(const char *body, error *err)
{
    int count = 0;
    engine_request request = {.on_message = count_message, .context = &count};
    scoped(answer) a = {0};
    answer_take_header(&a, bytes_of("HTTP/1.1 200 OK\r\n"));
    for (; *body; body++)
        if (!answer_take_body(&a, &request, (bytes){body, 1}, err))
            return -1;
    owned(cJSON) *end = answer_finish(&a, &request, err);
    return end ? count : -1;
}

TEST(the_last_message_counts_without_its_lines_end)
{
    error err;
    assert_int_equal(read_stream("{}\r\n{}", &err), 2);
    assert_int_equal(read_stream("{}\r\n{\"error\": \"unexpected EOF\"}", &err), -1);
    assert_string_equal(err.message, "the engine says: unexpected EOF");
}

TEST(a_long_failure_keeps_its_cause_on_one_line)
{
    autofree char *body = xformat("{\"error\": \"building at STEP RUN %02000d: while running "
                                  "runtime:\\nexit status 1\\n\"}\n",
                                  0);
    error err;
    assert_int_equal(read_stream(body, &err), -1);
    assert_true(text_starts_with(err.message, "the engine says: building at STEP RUN 0"));
    assert_true(text_ends_with(err.message, "0: while running runtime: exit status 1"));
    assert_in_range(strlen(err.message), 1, 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_message_counts_without_its_lines_end),
        cmocka_unit_test(a_long_failure_keeps_its_cause_on_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
