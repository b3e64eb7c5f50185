#include "unit.h"

#include "audit/audit.h"
#include "base/text.h"

static void expect(const char *action, const char *variable, const char *shown)
{
    scoped(strlist) variables = {0};
    if (variable)
        strlist_add(&variables, variable);
    autofree char *summary = audit_summarize(bytes_of(action), &variables);
    assert_string_equal(summary, shown);
}

TEST(secrets_are_known_by_their_setting_or_their_shape)
{
    static const char *const cases[][2] = {
        {"API_KEY=hunter2 ./run", "API_KEY=*** ./run"},
        {"export DB_PASSWORD='two words'; ls", "export DB_PASSWORD='***'; ls"},
        {"token = \"it's \\\"x\\\"\" # a", "token = \"***\" # a"},
        {"password: str = 'hunter2'", "password: str = '***'"},
        {"key = b'hunter2'", "key = b'***'"},
        {"SECRET = \"\"\"a\nb\"\"\"", "SECRET = \"\"\"***\"\"\""},
        {"{\"apiKey\": \"hunter2\", \"a\": 1}", "{\"apiKey\": \"***\", \"a\": 1}"},
        {"os.environ['MY_TOKEN'] = 'hunter2'", "os.environ['MY_TOKEN'] = '***'"},
        {"getenv('MY_TOKEN', 'hunter2')", "getenv('MY_TOKEN', '***')"},
        {"if password == 'hunter2':", "if password == '***':"},
        {"login --password hunter2 -v", "login --password *** -v"},
        {"curl 'h/?access_token=hunter2&a=1'", "curl 'h/?access_token=***&a=1'"},
        {"curl -H 'Authorization: Bearer abc.def' h", "curl -H 'Authorization: ***' h"},
        {"curl -H 'X-Api-Key: hunter2' h", "curl -H 'X-Api-Key: ***' h"},
        {"curl -u me:hunter2 h", "curl -u me:*** h"},
        {"postgres://me:hun@ter2@db/x", "postgres://me:***@db/x"},
        {"f('sk-not-a-real-one-0000')", "f('***')"},
        {"f('0123456789abcdef0123456789abcdef')", "f('***')"},
        {"-----BEGIN PRIVATE KEY-----\nabc\n-----END", "-----BEGIN PRIVATE KEY-----***-----END"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect(cases[i][0], NULL, cases[i][1]);
}

TEST(ordinary_code_stays_readable)
{
    static const char *const cases[] = {
        "",
        "sorted(xs, key=len)",
        "curl http://localhost:8000/a",
        "print(token)",
        "a_name_of_more_than_thirty_two_letters()",
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect(cases[i], "EMPTY=", cases[i]);
}

TEST(the_callers_values_are_masked)
{
    expect("print('xhunter2x')", "A=hunter2", "print('x***x')");
    expect("f(42, 421)", "A=42", "f(***, 421)");
    expect("a=b=c", "A=b=c", "a=***");
}

TEST(a_command_lines_quoting_hides_no_secret_from_the_search)
{
    char *words[] = {"python3", "-c", "env['TOKEN'] = 'hunter2'; f(\"it's mine\")", NULL};
    autofree char *line = text_shell_join(&(strlist){words, 3});
    expect(line, "A=it's mine", "python3 -c 'env['\\''TOKEN'\\''] = '\\''***'\\''; f(\"***\")'");
}

TEST(no_cut_leaves_a_part_of_a_secret)
{
    /* A long secret shrinks to three characters, and so pulls later ones into view. */
    for (int length = 1; length < 1000; length++) {
        autofree char *filler = memset(xcalloc((size_t)length + 1, 1), '_', (size_t)length);
        const char *leads[] = {"", "token='"};
        for (size_t i = 0; i < COUNT(leads); i++) {
            autofree char *action =
                xformat("%s%s' ZZZZZZ sk-ZZZZZZZZZZZZZ a://b:ZZZ@c", leads[i], filler);
            char *variable[] = {"A=ZZZZZZ", NULL};
            autofree char *summary = audit_summarize(bytes_of(action), &(strlist){variable, 1});
            assert_null(strchr(summary, 'Z'));
            assert_in_range(strlen(summary), 1, 100);
        }
    }
}

TEST(the_cut_counts_characters_and_gives_plain_text)
{
    scoped(buffer) action = {0};
    buffer_append(&action, "\xff\0", 2);
    for (int i = 0; i < 500; i++)
        buffer_append_text(&action, "ü");
    autofree char *summary = audit_summarize(buffer_bytes(&action), NULL);
    assert_true(text_is_plain(bytes_of(summary)));
    assert_int_equal(strlen(summary), 2 * 3 + 98 * 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_known_by_their_setting_or_their_shape),
        cmocka_unit_test(ordinary_code_stays_readable),
        cmocka_unit_test(the_callers_values_are_masked),
        cmocka_unit_test(a_command_lines_quoting_hides_no_secret_from_the_search),
        cmocka_unit_test(no_cut_leaves_a_part_of_a_secret),
        cmocka_unit_test(the_cut_counts_characters_and_gives_plain_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
