#include "unit.h"

#include "backend/docker/reference.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(names_are_split)
{
    static const struct {
        const char *text, *registry, *repository, *version;
    } rows[] = {
        {"python", "docker.io", "python", "latest"},
        {"python:3.13-slim", "docker.io", "python", "3.13-slim"},
        {"some.tool:V1", "docker.io", "some.tool", "V1"},
        {"team/a__b-c", "docker.io", "team/a__b-c", "latest"},
        {"Builds/app", "Builds", "Builds/app", "latest"},
        {"index.docker.io/team/app", "docker.io", "index.docker.io/team/app", "latest"},
        {"localhost/app", "localhost", "localhost/app", "latest"},
        {"127.0.0.1:5000/app", "127.0.0.1:5000", "127.0.0.1:5000/app", "latest"},
        {"[::1]:5000/app:2", "[::1]:5000", "[::1]:5000/app", "2"},
        {"r.example.com/a/b@" DIGEST, "r.example.com", "r.example.com/a/b", DIGEST},
        {"app:1@" DIGEST, "docker.io", "app", DIGEST},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        scoped(reference) parts = {0};
        error err;
        assert_true(reference_parse(&parts, rows[i].text, &err));
        assert_string_equal(parts.registry, rows[i].registry);
        assert_string_equal(parts.repository, rows[i].repository);
        assert_string_equal(parts.version, rows[i].version);
    }
}

TEST(what_could_change_a_url_is_refused)
{
    static const char *const texts[] = {
        "",      "Python", "a b",   "../containers", "a/../b", "a//b",        "a/",
        "a?b=1", "a#b",    "a%2fb", "a\r\nHost: b",  "a:",     "a@sha256:12", "--privileged",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        scoped(reference) parts = {0};
        error err;
        assert_false(reference_parse(&parts, texts[i], &err));
        assert_int_equal(err.code, ERROR_IMAGE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_split),
        cmocka_unit_test(what_could_change_a_url_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
