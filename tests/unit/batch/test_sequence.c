#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "batch/sequence.h"

static void assert_written(int fd, const char *expected)
{
    scoped(buffer) got = {0};
    buffer_read(&got, fd, KIB);
    assert_string_equal(buffer_text(&got), expected);
}

typedef struct {
    sequence *sequence;
    turn *turn;
} writer;

static void *write_too_much(void *argument)
{
    const writer *w = argument;
    sequence_write(w->sequence, w->turn, bytes_of("ccccc"));
    sequence_end(w->sequence, w->turn);
    return NULL;
}

TEST(later_turns_are_held_up_to_a_limit)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    sequence s;
    sequence_init(&s, ends[1], 4);
    turn *first = sequence_begin(&s), *second = sequence_begin(&s);
    writer third = {&s, sequence_begin(&s)};

    sequence_write(&s, second, bytes_of("b"));
    assert_true(sequence_end(&s, second));
    sequence_write(&s, first, bytes_of("a"));
    assert_written(ends[0], "a");

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_too_much, &third), 0);
    usleep(50000);
    assert_int_not_equal(pthread_tryjoin_np(thread, NULL), 0);
    assert_true(sequence_end(&s, first));
    pthread_join(thread, NULL);
    assert_written(ends[0], "bccccc");
    assert_int_equal(s.held, 0);
}

TEST(hurrying_writes_what_an_open_turn_holds_up)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    sequence s;
    sequence_init(&s, ends[1], KIB);
    turn *stuck = sequence_begin(&s), *later = sequence_begin(&s);
    sequence_write(&s, later, bytes_of("b"));
    assert_true(sequence_end(&s, later));
    assert_written(ends[0], "");
    sequence_hurry(&s);
    assert_written(ends[0], "b");
    assert_true(sequence_end(&s, stuck));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_turns_are_held_up_to_a_limit),
        cmocka_unit_test(hurrying_writes_what_an_open_turn_holds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
