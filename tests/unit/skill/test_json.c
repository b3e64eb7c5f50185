#include "unit.h"

#include "base/text.h"
#include "skill/json_schema.h"
#include "skill/verbatim.h"

/* The tests write ' for ". */
static cJSON *parse(const char *text)
{
    error err;
    autofree char *json = text_replace(text, "'", "\"");
    return verbatim_parse(bytes_of(json), &err);
}

TEST(numbers_pass_through_as_written)
{
    const char *text = "{\"1 \\\"2\\\\\":[9007199254740993,-0.0,true,{\"b\":0.30000000000000004}],"
                       "\"c\":\"-3\",\"d\":1E+2}";
    owned(cJSON) *value = parse(text);
    autofree char *printed = json_format(value);
    assert_string_equal(printed, text);
    assert_true(json_get(value, "d")->valuedouble == 100);
}

TEST(what_only_cjson_accepts_is_refused)
{
    static const char *const texts[] = {"01", "[1.]", "-.5", "'a\nb'", "[1,\0012]", "'\xff'", ""};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_null(parse(texts[i]));
}

TEST(a_pattern_takes_linear_time)
{
    autofree char *letters = xcalloc(4 * MIB + 1, 1);
    owned(cJSON) *text = cJSON_CreateString(memset(letters, 'a', 4 * MIB));
    owned(cJSON) *linear = parse("{'pattern':'^[a-z]+$'}");
    owned(cJSON) *quadratic = parse("{'pattern':'[a-z]+[0-9]'}");
    error err;
    assert_true(json_schema_validate(linear, text, "x", &err));
    assert_false(json_schema_validate(quadratic, text, "x", &err));
}

TEST(each_keyword_is_enforced)
{
    static const struct {
        const char *rules, *good, *bad, *words;
    } cases[] = {
        {"{'type':'integer'}", "2.0", "2.5", "x must be of the type \"integer\""},
        {"{'type':'number'}", "1e9", "1e999", "type"},
        {"{'type':['string','null']}", "null", "false", "type"},
        {"{'const':{'a':[1],'b':true}}", "{'b':true,'a':[1.0]}", "{'a':[1],'b':false}", "must be"},
        {"{'const':[1]}", "[1]", "[1,1]", "must be"},
        {"{'enum':['a',0.3]}", "0.3", "0.30000000000000004", "one of [\"a\",0.3]"},
        {"{'anyOf':[{'const':1},{'type':'string'}]}", "'a'", "2", "fit one of"},
        {"{'minimum':1}", "1", "0.9", "at least 1"},
        {"{'maximum':1}", "'no number'", "1.1", "at most 1"},
        {"{'exclusiveMinimum':1}", "1.1", "1", "more than 1"},
        {"{'exclusiveMaximum':1}", "0.9", "1", "less than 1"},
        {"{'minLength':2}", "'ab'", "'\u20ac'", "at least 2"},
        {"{'maxLength':1}", "'\U0001F600'", "'ab'", "at most 1"},
        {"{'pattern':'^a+$'}", "'aa'", "'aa\\n'", "match"},
        {"{'pattern':'^(a+)+$'}", "'a'", "'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab'",
         "match"},
        {"{'minItems':1}", "[0]", "[]", "at least 1"},
        {"{'maxItems':1}", "[0]", "[0,0]", "at most 1"},
        {"{'items':{'properties':{'a':false}}}", "[{'b':1}]", "[{},{'a':1}]", "x[1].a is not"},
        {"{'required':['a']}", "{'a':null}", "{'A':1}", "needs the key \"a\""},
        {"{'additionalProperties':false}", "{}", "{'a':1}", "unknown key \"a\""},
        {"{'properties':{'a':true},'additionalProperties':{'const':1}}", "{'a':2,'b':1}", "{'b':2}",
         "x.b must be 1"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        owned(cJSON) *rules = parse(cases[i].rules);
        owned(cJSON) *good = parse(cases[i].good), *bad = parse(cases[i].bad);
        error err;
        assert_true(good && bad && json_schema_check(rules, &err));
        assert_true(json_schema_validate(rules, good, "x", &err));
        assert_false(json_schema_validate(rules, bad, "x", &err));
        assert_contains(err.message, cases[i].words);
    }
}

TEST(a_schema_that_would_not_be_enforced_is_refused)
{
    static const char *const cases[][2] = {
        {"{'$ref':'#'}", "keyword \"$ref\""},
        {"{'properties':{'a':{'items':{'maxlength':1}}}}", "properties: a: items: "},
        {"{'anyOf':[{'not':{}}]}", "keyword \"not\""},
        {"{'additionalProperties':{'format':'uri'}}", "keyword \"format\""},
        {"{'items':[{}]}", "an object or a boolean"},
        {"{'type':['string','int']}", "\"type\" takes"},
        {"{'required':true}", "\"required\" takes"},
        {"{'exclusiveMinimum':true}", "takes a number"},
        {"{'minLength':-1}", "takes a count"},
        {"{'pattern':'('}", "regular expression"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        owned(cJSON) *rules = parse(cases[i][0]);
        error err;
        assert_false(json_schema_check(rules, &err));
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_pass_through_as_written),
        cmocka_unit_test(what_only_cjson_accepts_is_refused),
        cmocka_unit_test(a_pattern_takes_linear_time),
        cmocka_unit_test(each_keyword_is_enforced),
        cmocka_unit_test(a_schema_that_would_not_be_enforced_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
