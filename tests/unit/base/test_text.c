#include "unit.h"

#include "base/crypto.h"
#include "base/json.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/units.h"

TEST(sizes_read_as_people_write_them)
{
    static const char *const same[] = {"512m", "512M", "512MB", "512Mi", "512 MiB", "0.5g"};
    static const char *const bad[] = {"512", "", "m", "-1m", "1e3m", "0x10m", "1.2.3m", "9999999t"};
    uint64_t size;
    error err;
    for (size_t i = 0; i < COUNT(same); i++) {
        assert_true(parse_size(&size, same[i], &err));
        assert_int_equal(size, 512 * MIB);
    }
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(parse_size(&size, bad[i], &err));
    assert_string_equal(format_size(1536 * MIB).text, "1.5 GiB");
}

TEST(a_bare_duration_is_seconds_and_none_rounds_to_nothing)
{
    uint64_t ms;
    error err;
    assert_true(parse_duration(&ms, "1.5", &err));
    assert_int_equal(ms, 1500);
    assert_true(parse_duration(&ms, format_duration(900000).text, &err));
    assert_int_equal(ms, 900000);
    assert_false(parse_duration(&ms, "0.0001", &err));
    assert_false(parse_count(&ms, "1.5", &err));
}

TEST(only_well_formed_utf8_is_plain)
{
    static const char *const bad[] = {"\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82",
                                      "\x80"};
    assert_true(text_is_plain(bytes_of("a\xc3\xbc\xe2\x82\xac\xf0\x9f\x98\x80")));
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(text_is_plain(bytes_of(bad[i])));
    autofree char *mended = text_make_plain((bytes){"a\0\xff", 3});
    assert_string_equal(mended, "a\xef\xbf\xbd\xef\xbf\xbd");
}

TEST(a_stray_byte_is_found_wherever_it_lies_among_ascii)
{
    for (size_t at = 0; at < 40; at++) {
        for (int stray = 0; stray < 256; stray++) {
            char text[40];
            memset(text, 'a', sizeof text);
            text[at] = (char)stray;
            bytes all = {text, sizeof text};
            assert_int_equal(text_is_plain(all), stray > 0 && stray < 128);
            assert_int_equal(text_span_ascii(all, ' '), stray >= ' ' && stray < 128 ? 40 : at);
        }
    }
}

TEST(printable_text_cannot_drive_a_terminal)
{
    autofree char *shown = text_printable("\x1b[2J\xc2\x9b\xc3\xbc\n");
    assert_string_equal(shown, "\\x1b[2J\\xc2\\x9b\xc3\xbc\\x0a");
}

TEST(words_are_quoted_for_a_shell)
{
    autofree char *line = text_shell_join(&(strlist){(char *[]){"a=b", "", "it's $x", NULL}, 3});
    assert_string_equal(line, "a=b '' 'it'\\''s $x'");
}

TEST(a_typo_finds_its_word)
{
    strlist words = {(char *[]){"memory", "timeout", NULL}, 2};
    assert_string_equal(spelling_nearest("Memroy", &words), "memory");
    assert_null(spelling_nearest("network", &words));
}

TEST(json_that_would_be_misread_is_refused)
{
    static const char *const bad[] = {"{\"a\":1,\"a\":2}", "[\"a\\u0000b\"]", "{} x", "", "[1,"};
    error err;
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_null(json_parse(bytes_of(bad[i]), &err));
    char deep[JSON_MOST_DEPTH + 2] = "";
    memset(deep, '[', sizeof deep - 1);
    assert_null(json_parse(bytes_of(deep), &err));
    assert_contains(err.message, "nests deeper");

    owned(cJSON) *good = json_parse(bytes_of("\xef\xbb\xbf{\"a\":\"\\\\u0000[\"}\r\n"), &err);
    assert_string_equal(json_string(good, "a"), "\\u0000[");
    assert_null(json_string(good, "A"));
}

TEST(base64_round_trips_and_refuses_damage)
{
    for (size_t size = 0; size < 5; size++) {
        bytes data = {"\0\xff\xfe\1", size};
        autofree char *text = base64_encode(data);
        scoped(buffer) back = {0};
        assert_true(base64_decode(&back, text));
        assert_true(bytes_equal(buffer_bytes(&back), data));
    }
    scoped(buffer) out = {0};
    assert_false(base64_decode(&out, "QUJ"));
    assert_false(base64_decode(&out, "QUJD-QUJD"));
}

TEST(merged_variables_keep_their_places_and_take_the_last_value)
{
    static char *later[] = {"AB=3", "C=4=4", "A=", "C=5", NULL};
    scoped(strlist) env = {0};
    strlist_set(&env, "A", "1");
    strlist_set(&env, "B", "2");
    strlist_merge(&env, &(strlist){later, COUNT(later) - 1});
    strlist_set(&env, "D", "6");
    autofree char *joined = strlist_join(&env, " ");
    assert_string_equal(joined, "A= B=2 AB=3 C=5 D=6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_as_people_write_them),
        cmocka_unit_test(a_bare_duration_is_seconds_and_none_rounds_to_nothing),
        cmocka_unit_test(only_well_formed_utf8_is_plain),
        cmocka_unit_test(a_stray_byte_is_found_wherever_it_lies_among_ascii),
        cmocka_unit_test(printable_text_cannot_drive_a_terminal),
        cmocka_unit_test(words_are_quoted_for_a_shell),
        cmocka_unit_test(a_typo_finds_its_word),
        cmocka_unit_test(json_that_would_be_misread_is_refused),
        cmocka_unit_test(base64_round_trips_and_refuses_damage),
        cmocka_unit_test(merged_variables_keep_their_places_and_take_the_last_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
