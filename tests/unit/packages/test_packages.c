#include "unit.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "packages/manager.h"
#include "packages/metadata.h"

static void assert_list(const strlist *list, const char *expected)
{
    autofree char *joined = strlist_join(list, " | ");
    assert_string_equal(joined, expected);
}

static void assert_name(const char *language, const char *spec, const char *expected)
{
    error err;
    autofree char *name = package_name(package_manager_for(language), spec, &err);
    assert_string_equal(name ? name : spec, expected ? expected : spec);
    assert_true(!name == !expected);
}

TEST(a_spec_gives_its_name)
{
    assert_name("python", "Scikit__Learn[all] >=1.2,<2", "scikit-learn");
    assert_name("python", "tomli; python_version < \"3.11\"", "tomli");
    assert_name("typescript", "@types/node@^18 || 20", "@types/node");
    assert_name("javascript", "JSONStream", "JSONStream");
    assert_null(package_manager_for("go"));
}

TEST(a_spec_is_never_an_option_a_url_or_a_path)
{
    static const char *const specs[] = {
        "",
        "-e",
        "--index-url=x",
        ".",
        "../a",
        "/a",
        "a/b",
        "a.whl",
        "a-1.tar.gz",
        "a.zip[b]",
        "a@b.tgz",
        "a@..",
        "a@~/b",
        "a @ https://b/c",
        "git+https://a/b",
        "a@npm:b",
        "a@file:b",
        "github:a",
        "a b",
        "a==1\n--pre",
        "@a",
        "@a/",
        "@/a",
        "@a/b/c",
    };
    for (size_t i = 0; i < COUNT(specs); i++) {
        assert_name("python", specs[i], NULL);
        assert_name("javascript", specs[i], NULL);
    }
}

TEST(patterns_are_folded_as_names_are)
{
    const strlist patterns = {(char *[]){"Scikit_*", "a.b", NULL}, 2};
    assert_true(package_is_listed(package_manager_for("python"), &patterns, "scikit-image"));
    assert_true(package_is_listed(package_manager_for("python"), &patterns, "a-b"));
    assert_false(package_is_listed(package_manager_for("python"), &patterns, "a-bc"));
    assert_false(package_is_listed(package_manager_for("javascript"), &patterns, "a-b"));
}

TEST(script_metadata_is_read)
{
    static const char *const scripts[][2] = {
        {"# /// script\n# dependencies = ['a']\n# ///", "a"},
        {"#!/bin/uv\n# /// script\n# requires-python = \">=3\"\n#\n# dependencies = [ # x\n"
         "#   \"a[b]>1\",  # \"c\"\n#   \"d; os_name == \\\"nt\\\"\",\n# ]\n# ///\nprint()\n",
         "a[b]>1 | d; os_name == \"nt\""},
        {"# /// script\n# [tool.x]\n# dependencies = ['a']\n# ///\n", ""},
        {"# /// script\n# dependencies = ['a']\nprint()\n# ///\n", ""},
        {"x = 1 # /// script\n# dependencies = ['a']\n# ///\n", ""},
    };
    error err;
    for (size_t i = 0; i < COUNT(scripts); i++) {
        scoped(strlist) found = {0};
        assert_true(metadata_dependencies(&found, scripts[i][0], &err));
        assert_list(&found, scripts[i][1]);
    }
    scoped(strlist) found = {0};
    assert_false(metadata_dependencies(&found, "# /// script\n# dependencies = ['a\n# ///", &err));
    assert_false(metadata_dependencies(&found, "# /// script\n# dependencies = a\n# ///", &err));
}

static void fetch(void *context, strlist *out, const strlist *names)
{
    strlist_each (name, names)
        if (strlist_get(context, name))
            strlist_set(out, name, strlist_get(context, name));
}

/* `variable` is given the name of a file that holds `config`. */
static bool read_settings(index_settings *out, const index_dialect *dialect, const char *variable,
                          const char *config, const char *assignment)
{
    char path[] = "/tmp/ctrun-test-XXXXXX";
    autoclose int fd = mkstemp(path);
    assert_true(file_write_all(fd, bytes_of(config)));
    scoped(strlist) variables = {0};
    strlist_set(&variables, variable, path);
    strlist_add(&variables, assignment);
    error err;
    bool read = index_settings_read(out, dialect, &(environment){fetch, &variables}, &err);
    folder_remove(AT_FDCWD, path);
    return read;
}

TEST(pip_settings_are_layered_and_credentials_set_apart)
{
    static const char config[] =
        "\xef\xbb\xbf[install]\r\nIndex_URL = https://me:hush@a.example/simple\r\n\r\n"
        "[global]\r\nindex-url: https://weaker.example\r\n# pre = true\r\ntarget = /x\r\n"
        "extra-index-url =\r\n    http://token@b.example:81\r\n    https://pypi.org/simple\r\n"
        "[download]\r\nindex-url = https://other.example\r\n";
    scoped(index_settings) s = {0}, overridden = {0}, local = {0};
    assert_true(read_settings(&s, &pip_dialect, "PIP_CONFIG_FILE", config, "PIP_CERT=/ca"));
    assert_list(&s.hosts,
                "b.example:81 | pypi.org:443 | a.example:443 | files.pythonhosted.org:443");
    assert_list(&s.sources, "extra-index-url=http://b.example:81 | "
                            "extra-index-url=https://pypi.org/simple | "
                            "index-url=https://a.example/simple");
    assert_list(&s.files, "0.pem=/ca");
    assert_contains(s.config.data, "index-url = https://me:hush@a.example/simple\n");
    assert_null(strstr(s.config.data, "target"));
    autofree char *masked = index_settings_mask(&s, "me:hush token");
    assert_string_equal(masked, "me:**** ****");

    assert_true(read_settings(&overridden, &pip_dialect, "PIP_CONFIG_FILE", config,
                              "PIP_INDEX_URL=http://[::1]"));
    assert_true(strlist_has(&overridden.hosts, "[::1]:80"));
    assert_false(strlist_has(&overridden.hosts, "a.example:443"));
    assert_false(
        read_settings(&local, &pip_dialect, "PIP_CONFIG_FILE", "", "PIP_INDEX_URL=/wheels"));

    scoped(index_settings) absent = {0}, present = {0};
    assert_true(
        read_settings(&absent, &pip_dialect, "PIP_CONFIG_FILE", "", "PIP_FIND_LINKS=/none"));
    assert_false(
        read_settings(&present, &pip_dialect, "PIP_CONFIG_FILE", "", "PIP_FIND_LINKS=/usr"));
}

TEST(npm_settings_are_filtered_and_filled_in)
{
    static const char config[] =
        "registry = \"https://a.example/\"\n@us:registry=http://b.example ; x\n"
        "//a.example/:_authToken=${TOKEN}\nignore-scripts=false\n";
    scoped(index_settings) s = {0};
    assert_true(read_settings(&s, &npm_dialect, "npm_config_userconfig", config, "TOKEN=hush"));
    assert_list(&s.hosts, "b.example:80 | a.example:443");
    assert_list(&s.secrets, "hush");
    assert_contains(s.config.data, "//a.example/:_authToken = hush\n");
    assert_null(strstr(s.config.data, "ignore-scripts"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spec_gives_its_name),
        cmocka_unit_test(a_spec_is_never_an_option_a_url_or_a_path),
        cmocka_unit_test(patterns_are_folded_as_names_are),
        cmocka_unit_test(script_metadata_is_read),
        cmocka_unit_test(pip_settings_are_layered_and_credentials_set_apart),
        cmocka_unit_test(npm_settings_are_filtered_and_filled_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
