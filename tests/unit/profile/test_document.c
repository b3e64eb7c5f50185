#include "fixture.h"

static bool parse(bytes text)
{
    scoped(document) d = {0};
    return document_parse(&d, "f.yaml", text, ERROR_SKILL, &err);
}

TEST(saved_forms_read_alike)
{
    static const char utf16[] = "\xff\xfe#\0\r\0\n\0a\0:\0 \0\xfc\0\r\0\n\0";
    const bytes forms[] = {
        bytes_of("#\na: ü"),
        bytes_of("\xef\xbb\xbf#\r\na: ü\r\n\r\n"),
        bytes_of("#\ra: ü\r"),
        bytes_of("---\n\"a\": 'ü'  # note\n---\n"),
        bytes_of("\n{\"A\": \"\\u00fc\"}"),
        {utf16, sizeof utf16 - 1},
    };
    for (size_t i = 0; i < COUNT(forms); i++) {
        scoped(document) d = {0};
        assert_ok(document_parse(&d, "f.yaml", forms[i], ERROR_SKILL, &err));
        assert_int_equal(d.root.count, 1);
        assert_string_equal(node_get(&d.root, "a")->text, "ü");
        assert_int_equal(node_get(&d.root, "a")->line, 2);
    }
}

TEST(only_plain_yaml_is_accepted)
{
    static const char *const cases[][2] = {
        {"a: 1\nb: 2\na: 3", "f.yaml:3: duplicate key \"a\", first on line 1"},
        {"a: &x [*x]", "f.yaml:1: write a value that starts with * in quotes"},
        {"a:\n  - *.example.org", "f.yaml:2: write a value that starts with * in quotes"},
        {"a: !!python/object x", "tags are not supported"},
        {"a: 1\n---\nb: 2", "f.yaml:3: a second document"},
        {"a: [{file}]\n[b]: 1", "f.yaml:2: a key must be a name"},
        {"a: \"x\\0y\"", "NUL"},
        {"a:\n\tb: 1", "f.yaml:2: not YAML"},
        {"a:\n\tb: 1\n", "has tabs"},
        {"a:\u00a01\nb: 1\n", "no-break space"},
        {"```yaml\na: 1\n```\n", "Markdown fence"},
        {"a: 1\nb: caf\xe9 au lait\n", "f.yaml:2: invalid"},
        {"a: [1, 2\n", "not YAML"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(parse(bytes_of(cases[i][0])), ERROR_SKILL, cases[i][1]);
}

static bool parse_repeated(const char *first, const char *second, size_t times)
{
    scoped(buffer) text = {0};
    for (size_t i = 0; i < 2 * times; i++)
        buffer_append_text(&text, i < times ? first : second);
    return parse(buffer_bytes(&text));
}

TEST(limits_are_exact)
{
    assert_ok(parse_repeated("[", "]", DOCUMENT_MOST_DEPTH));
    assert_refused(parse_repeated("[", "]", DOCUMENT_MOST_DEPTH + 1), ERROR_SKILL, "nested");
    assert_refused(parse_repeated("[", "]", 100000), ERROR_SKILL, "nested");
    assert_ok(parse_repeated("- a\n", "", DOCUMENT_MOST_ENTRIES));
    assert_refused(parse_repeated("- a\n", "", DOCUMENT_MOST_ENTRIES + 1), ERROR_SKILL, "entries");
    assert_ok(parse_repeated("\n", "", DOCUMENT_MOST_BYTES));
    assert_refused(parse_repeated("\n", "", DOCUMENT_MOST_BYTES + 1), ERROR_SKILL, "larger");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_forms_read_alike),
        cmocka_unit_test(only_plain_yaml_is_accepted),
        cmocka_unit_test(limits_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
