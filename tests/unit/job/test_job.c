#include "unit.h"

#include "base/text.h"
#include "job/job.h"

static const job_origin trusted = {.trusted = true}, untrusted = {0};

/* The tests write ' for ". */
static cJSON *parse(const char *text)
{
    error err;
    autofree char *json = text_replace(text, "'", "\"");
    cJSON *value = json_parse(bytes_of(json), &err);
    assert_non_null(value);
    return value;
}

static void assert_request(const char *text, const job_origin *origin, const char *expected)
{
    owned(cJSON) *object = parse(text), *wanted = parse(expected);
    scoped(job) j = {0};
    error err;
    if (!job_read(&j, object, origin, &err))
        assert_string_equal(err.message, "");
    autofree char *got = json_format(j.request), *want = json_format(wanted);
    assert_string_equal(got, want);
}

static void assert_refused(const char *text, const job_origin *origin, const char *words)
{
    owned(cJSON) *object = parse(text);
    scoped(job) j = {0};
    error err;
    assert_false(job_read(&j, object, origin, &err));
    assert_contains(err.message, words);
}

TEST(members_become_the_request)
{
    assert_request("{'args': ['x'], 'command': ['ls', '-l'], 'stdin': null}", &trusted,
                   "{'op': 'run', 'command': ['ls', '-l', 'x']}");
    assert_request("{'command': 'ls | wc'}", &trusted,
                   "{'op': 'run', 'command': ['sh', '-c', 'ls | wc']}");
    assert_request("{'code': '1', 'lang': 'c', 'args': ['x'], 'timeout': 1.5}", &untrusted,
                   "{'op': 'run', 'untrusted': true, 'lang': 'c', 'args': ['x'],"
                   " 'overrides': ['limits.timeout=1.500s']}");
}

TEST(a_job_goes_on_top_of_the_base)
{
    owned(cJSON) *base = parse("{'env': ['A=1'], 'overrides': ['limits.memory=1g']}");
    job_origin origin = {true, base, (const char *const[]){"session", NULL}};
    assert_request("{'code': '', 'env': {'A': '2'}, 'memory': '64m', 'session': 's'}", &origin,
                   "{'env': ['A=1', 'A=2'],"
                   " 'overrides': ['limits.memory=1g', 'limits.memory=64m']}");
}

TEST(faults_are_named)
{
    static const char *const faults[][2] = {
        {"[]", "a job is an object"},
        {"{}", "exactly one of"},
        {"{'code': '', 'command': ['ls']}", "exactly one of"},
        {"{'code': '', 'timout': 1}", "did you mean \"timeout\""},
        {"{'code': '', 'zzz': 1}", "use one of: id, code"},
        {"{'code': 1}", "\"code\" must be text"},
        {"{'command': []}", "\"command\" must be"},
        {"{'command': 'ls', 'args': ['x']}", "takes no \"args\""},
        {"{'code': '', 'args': [1]}", "\"args\" must be"},
        {"{'code': '', 'id': 12345678901234567890}", "\"id\" must be"},
        {"{'code': '', 'env': {'A': null}}", "\"env\" must be"},
        {"{'code': '', 'env': {'A=B': ''}}", "name of a variable"},
        {"{'code': '', 'memory': 256}", "with a unit"},
        {"{'code': '', 'timeout': -1}", "not a duration"},
        {"{'code': '', 'files': {'../a': ''}}", "not a plain path"},
        {"{'code': '', 'files': {'a': {'base64': '!'}}}", "text or {"},
        {"{'code': '', 'files': ['/no/such/file']}", "cannot read /no/such/file"},
        {"{'file': '/no/such/file'}", "/no/such/file"},
        {"{'code': '', 'cases': []}", "one or more"},
        {"{'code': '', 'cases': [{'stdn': ''}]}", "did you mean \"stdin\""},
        {"{'code': '', 'stdin': '', 'cases': [{}]}", "in each of them"},
    };
    for (size_t i = 0; i < COUNT(faults); i++)
        assert_refused(faults[i][0], &trusted, faults[i][1]);
}

TEST(an_untrusted_job_names_nothing_of_the_host)
{
    assert_request("{'file': '/etc/passwd', 'files': ['/etc/passwd']}", &trusted,
                   "{'op': 'run', 'file': 'passwd'}");
    assert_refused("{'file': '/etc/passwd'}", &untrusted, "of the server");
    assert_refused("{'code': '', 'files': ['/etc/passwd']}", &untrusted, "of the server");
    assert_refused("{'code': '', 'image': 'x'}", &untrusted, "unknown key");
    assert_refused("{'code': '', 'env': ['HOME']}", &untrusted, "must be an object");
}

TEST(cases_hold_the_sandbox_until_the_last)
{
    owned(cJSON) *object = parse("{'code': '', 'cases': [{'stdin': {'base64': 'AAE='}}, {}]}");
    scoped(job) j = {0};
    client_call call = {0};
    error err;
    assert_true(job_read(&j, object, &trusted, &err));
    assert_int_equal(job_run_count(&j), 2);

    assert_true(job_prepare(&call, &j, &err));
    assert_true(bytes_equal(call.stdin_data, (bytes){"\0\1", 2}));
    assert_true(json_is_true(call.request, "hold") && json_is_true(call.request, "keep_build"));
    assert_true(job_prepare(&call, &j, &err));
    assert_int_equal(call.stdin_data.size, 0);
    assert_false(json_is_true(call.request, "hold") || json_is_true(call.request, "keep_build"));
}

TEST(a_long_id_prints_exactly)
{
    owned(cJSON) *object = parse("{'id': 9007199254740991}"), *id = job_id(object);
    autofree char *text = json_format(id);
    assert_string_equal(text, "9007199254740991");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_become_the_request),
        cmocka_unit_test(a_job_goes_on_top_of_the_base),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(an_untrusted_job_names_nothing_of_the_host),
        cmocka_unit_test(cases_hold_the_sandbox_until_the_last),
        cmocka_unit_test(a_long_id_prints_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
