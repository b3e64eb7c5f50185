#include "unit.h"

#include <sys/param.h>

#include "wire/fields.h"
#include "wire/frame.h"

TEST(frames_survive_any_split_of_the_stream)
{
    static char content[FRAME_CHUNK];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = (char)rand_r(&seed);
    scoped(buffer) stream = {0}, in = {0};
    enum { FRAMES = 200 };
    for (uint32_t i = 0; i < FRAMES; i++)
        frame_put(&stream, FRAME_STDOUT, i, (bytes){content, (size_t)i * i});

    uint32_t next = 0;
    while (stream.size > 0) {
        size_t piece = (size_t)rand_r(&seed) % 3000;
        piece = MIN(piece, stream.size);
        buffer_append(&in, stream.data, piece);
        buffer_consume(&stream, piece);
        error err;
        for (frame f; frame_take(&f, &in, FROM_GUEST, &err) == FRAME_TAKEN; next++) {
            assert_int_equal(f.channel, next);
            assert_true(bytes_equal(f.payload, (bytes){content, (size_t)next * next}));
        }
    }
    assert_int_equal(next, FRAMES);
    assert_true(in.capacity < 4 * FRAME_CHUNK);
}

static frame_status take_header(uint32_t type, uint32_t size)
{
    char header[FRAME_HEADER_SIZE] = {0};
    wire_store_u32(header, type);
    wire_store_u32(header + 8, size);
    frame f;
    error err;
    return frame_take(&f, &(buffer){header, sizeof header, 0, 0}, FROM_GUEST, &err);
}

TEST(a_header_alone_is_enough_to_refuse_a_frame)
{
    assert_int_equal(take_header(FRAME_STDOUT, FRAME_CHUNK), FRAME_INCOMPLETE);
    assert_int_equal(take_header(FRAME_STDOUT, FRAME_CHUNK + 1), FRAME_INVALID);
    assert_int_equal(take_header(FRAME_RESULT, 1), FRAME_INVALID);
    assert_int_equal(take_header(0, 0), FRAME_INVALID);
    assert_int_equal(take_header(UINT32_MAX, 0), FRAME_INVALID);
}

TEST(fields_are_binary_safe_and_repeat_as_lists)
{
    scoped(buffer) out = {0};
    fields_put_text(&out, "arg", "");
    fields_put(&out, "code", (bytes){"a\0b", 3});
    fields_put_text(&out, "arg", "two");
    fields_put_number(&out, "big", UINT64_MAX);

    scoped(strlist) args = {0};
    fields_list(&args, buffer_bytes(&out), "arg");
    assert_int_equal(args.count, 2);
    assert_string_equal(args.items[1], "two");
    assert_true(bytes_equal(fields_get(buffer_bytes(&out), "code"), (bytes){"a\0b", 3}));
    assert_true(fields_number(buffer_bytes(&out), "big") == UINT64_MAX);
    assert_null(fields_text(buffer_bytes(&out), "absent"));
}

TEST(a_field_that_is_cut_short_is_absent)
{
    scoped(buffer) out = {0};
    fields_put_text(&out, "name", "value");
    for (size_t size = 0; size < out.size; size++) {
        autofree char *exact = memcpy(xcalloc(size, 1), out.data, size);
        assert_null(fields_text((bytes){exact, size}, "name"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_survive_any_split_of_the_stream),
        cmocka_unit_test(a_header_alone_is_enough_to_refuse_a_frame),
        cmocka_unit_test(fields_are_binary_safe_and_repeat_as_lists),
        cmocka_unit_test(a_field_that_is_cut_short_is_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
