#include "unit.h"

#include <sys/socket.h>
#include <unistd.h>

#include "backend/docker/link.h"

static void add_frame(buffer *stream, char kind, bytes payload)
{
    const char header[8] = {kind, [6] = (char)(payload.size >> 8), [7] = (char)payload.size};
    buffer_append(stream, header, sizeof header);
    buffer_append(stream, payload.data, payload.size);
}

/* Each packet is one read, so the stream is cut exactly at `cut`. */
static void read_all(buffer *out, error *err, const buffer *stream, size_t cut, bool is_exec)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    assert_int_equal(write(ends[1], stream->data, cut), cut);
    assert_int_equal(write(ends[1], stream->data + cut, stream->size - cut), stream->size - cut);
    close(ends[1]);

    guest_link *link = link_new(ends[0], "id");
    if (is_exec)
        link_expect_engine(link);
    for (size_t before = 0; link->read(link, out, err); before = out->size)
        assert_true(out->size > before);
    link->close(link);
}

TEST(streams_are_parted_wherever_a_read_ends)
{
    scoped(buffer) stream = {0};
    add_frame(&stream, 1, bytes_of("one "));
    add_frame(&stream, 2, bytes_of("last "));
    add_frame(&stream, 1, bytes_of(""));
    add_frame(&stream, 1, bytes_of("two"));
    add_frame(&stream, 2, bytes_of("words\n"));
    for (size_t cut = 1; cut < stream.size; cut++) {
        scoped(buffer) out = {0};
        error err;
        read_all(&out, &err, &stream, cut, false);
        assert_string_equal(buffer_text(&out), "one two");
        assert_int_equal(err.code, ERROR_SANDBOX_LOST);
        assert_string_equal(err.message, "last words");
    }
}

TEST(a_flood_on_stderr_is_cut_and_stdout_goes_on)
{
    char flood[30000];
    memset(flood, 'x', sizeof flood);
    scoped(buffer) stream = {0}, out = {0};
    add_frame(&stream, 2, (bytes){flood, sizeof flood});
    add_frame(&stream, 1, bytes_of("after"));
    error err;
    read_all(&out, &err, &stream, 100, false);
    assert_string_equal(buffer_text(&out), "after");
    assert_in_range(strlen(err.message), 1, 600);
}

TEST(a_failed_exec_is_not_taken_for_a_guest)
{
    scoped(buffer) failed = {0}, started = {0}, out = {0};
    add_frame(&failed, 1, bytes_of("OCI runtime exec failed\r\n"));
    error err;
    read_all(&out, &err, &failed, 10, true);
    assert_int_equal(out.size, 0);
    assert_string_equal(err.message, "OCI runtime exec failed");

    add_frame(&started, 1, (bytes){"\0", 1});
    add_frame(&started, 1, bytes_of("OCI"));
    read_all(&out, &err, &started, 10, true);
    assert_true(bytes_equal(buffer_bytes(&out), (bytes){"\0OCI", 4}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_are_parted_wherever_a_read_ends),
        cmocka_unit_test(a_flood_on_stderr_is_cut_and_stdout_goes_on),
        cmocka_unit_test(a_failed_exec_is_not_taken_for_a_guest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
