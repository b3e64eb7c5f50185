#include "fixture.h"

static void set_ceiling(const char *text)
{
    put("machine/config.yaml", "ceiling: roof\nimages: ['corp/*']");
    put("machine/profiles/roof.yaml", text);
}

static bool finish_text(profile *p, const char *text)
{
    return load_text(p, text) && profile_finish(p, NULL, user, &err);
}

TEST(inherited_values_shrink_and_chosen_ones_are_denied)
{
    set_ceiling("limits: {memory: 128m}\ncommands: {children: false}");
    scoped(profile) p = {0};
    assert_ok(resolve(&p, "data-science", NULL, NULL));
    assert_true(p.limits.memory == 128 * MIB && p.limits.timeout_ms == 30000);
    assert_true(p.limits.disk < 96 * MIB && !p.commands.children);

    assert_ok(resolve(&p, NULL, "limits.memory", "128m"));
    assert_refused(resolve(&p, NULL, "limits.memory", "129m"), ERROR_DENIED,
                   "--memory: 129m is above the ceiling of 128m");
    assert_contains(err.message, "machine/config.yaml");
    assert_refused(finish_text(&p, "commands: {children: true}"), ERROR_DENIED,
                   "team.yaml:1: commands.children");
}

TEST(a_ceiling_grants_only_what_it_lists)
{
    put("data/uploads/in/file", "");
    put("data/uploads2/file", "");
    put("data/reports/file", "");
    autofree char *link = path_join(root, "data/uploads/link");
    assert_int_equal(symlink("../uploads2", link), 0);
    set_ceiling("files: {read: [ROOT/gone, ROOT/data/uploads], write: [ROOT/data/reports]}\n"
                "commands: {allow: [ls, git status]}\n"
                "packages: {allow: ['scikit-*', 'py?']}\n"
                "network:\n"
                "  allow: ['*.example.org']\n"
                "  routes: [{name: a, url: 'https://a.test', key_env: K}]");

    static const char *const cases[][2] = {
        {"files: {read: [ROOT/data/uploads/in, ROOT/data/reports/]}", NULL},
        {"files: {read: [ROOT/data/uploads2]}", "files.read"},
        {"files: {read: [ROOT/data/uploads/link]}", "files.read"},
        {"files: {read: [ROOT/data/uploads/..]}", "files.read"},
        {"files: {write: [ROOT/data/uploads]}", "files.write"},
        {"commands: {allow: [ls -l, git status]}", NULL},
        {"commands: {allow: [git]}", "does not allow git"},
        {"commands: {allow: [lsof]}", "does not allow lsof"},
        {"network: {allow: ['api.example.org:443']}", NULL},
        {"network: {allow: ['api.example.org:22']}", "does not allow api.example.org:22"},
        {"extends: coding", "does not allow pypi.org"},
        {"network: {routes: [{name: a, url: 'https://a.test', key_env: K}]}", NULL},
        {"network: {routes: [{name: a, url: 'https://b.test', key_env: K}]}", "no route exactly"},
        {"packages: {allow: [scikit-learn, 'scikit-i*']}", NULL},
        {"packages: {allow: ['py*']}", "does not allow py*"},
        {"packages: {build: true}", "packages.build"},
        {"image: corp/tools", NULL},
        {"image: alpine", "does not allow alpine"},
        {"runtime: nvidia", "default runtime"},
        {"tier: 4", NULL},
        {"tier: 1\nbackend: docker", NULL},
        {"tier: 1", "requires a container"},
        {"pool: {size: 100}", "pool.size"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        scoped(profile) p = {0};
        if (cases[i][1])
            assert_refused(finish_text(&p, cases[i][0]), ERROR_DENIED, cases[i][1]);
        else
            assert_ok(finish_text(&p, cases[i][0]));
    }
}

TEST(a_link_that_code_could_have_planted_leads_nowhere)
{
    put("data/out/file", "");
    put("data/private/file", "");
    autofree char *link = path_join(root, "data/out/in");
    assert_int_equal(symlink("../private", link), 0);
    scoped(profile) p = {0};

    set_ceiling("files: {write: [ROOT/data]}");
    assert_refused(finish_text(&p, "files: {read: [ROOT/data/out/in], write: [ROOT/data/out]}"),
                   ERROR_PROFILE, "leads through a link");

    set_ceiling("files: {read: [ROOT/data/out/in], write: [ROOT/data/out]}");
    assert_refused(finish_text(&p, "files: {read: [ROOT/data/out/in]}"), ERROR_DENIED,
                   "data/private");
    assert_ok(finish_text(&p, "files: {write: [ROOT/data/out]}"));
}

TEST(a_ceiling_imposes_its_restrictions)
{
    set_ceiling("tier: session\nimage: corp/pinned\nruntime: runsc\n"
                "commands: {allow: [ls]}\npackages: {allow: [pandas]}\n"
                "policy: {deny_imports: [socket], rules: [{match: DROP, risk: critical}]}");
    scoped(profile) p = {0};
    assert_refused(resolve(&p, NULL, NULL, NULL), ERROR_DENIED, "requires tier 4");
    assert_ok(resolve(&p, "multi-user", NULL, NULL));
    assert_string_equal(p.image, "corp/pinned");
    assert_string_equal(p.runtime, "runsc");
    assert_true(p.commands.restricted);
    assert_list(&p.commands.allow, "ls");
    assert_list(&p.policy.deny_imports, "socket");
    assert_string_equal(p.policy.rules[p.policy.rule_count - 1].match, "DROP");
    assert_int_equal(p.packages.ceiling_count, 1);
}

TEST(a_user_can_lower_the_machines_ceiling_but_not_lift_it)
{
    set_ceiling("extends: strict");
    put("user/profiles/roof.yaml", "limits: {memory: 8g, timeout: 5s}");
    put("user/profiles/strict.yaml", "limits: {memory: 8g}");
    put("user/config.yaml", "ceiling: roof\nimages: ['*']");
    scoped(profile) p = {0};
    assert_ok(resolve(&p, NULL, NULL, NULL));
    assert_true(p.limits.memory == 256 * MIB && p.limits.timeout_ms == 5000);
    assert_refused(resolve(&p, NULL, "limits.memory", "1g"), ERROR_DENIED, "machine/config.yaml");

    put("user/profiles/roof.yaml", "image: alpine");
    assert_refused(resolve(&p, NULL, NULL, NULL), ERROR_DENIED, "does not allow alpine");
}

TEST(a_users_language_brings_no_image_or_limit_past_the_ceiling)
{
    set_ceiling("version: 1");
    put("user/languages.yaml", "python: {images: [alpine]}\nshell: {limits: {memory: 8g}}");
    static const char *const names[] = {"python", "shell"};
    for (size_t i = 0; i < COUNT(names); i++) {
        scoped(profile) p = {0};
        scoped(language) lang = {0};
        assert_ok(language_select(&lang, user, names[i], NULL, bytes_of(""), &err));
        assert_ok(profile_load(&p, user, NULL, &err));
        assert_int_equal(profile_finish(&p, &lang, user, &err), i == 1);
        assert_int_equal(p.limits.memory, 512 * MIB);
    }
}

TEST(a_broken_configuration_stops_every_run)
{
    static const char *const cases[][2] = {
        {"cieling: strict", "config.yaml:1: unknown key \"cieling\"; did you mean \"ceiling\"?"},
        {"ceiling:", "config.yaml:1: ceiling: found nothing"},
        {"\nceiling: gone.yaml", "config.yaml:2: ceiling: cannot read"},
        {"images: [alpine]", "only under a ceiling"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        scoped(profile) p = {0};
        put("user/config.yaml", cases[i][0]);
        assert_refused(resolve(&p, "strict", NULL, NULL), ERROR_PROFILE, cases[i][1]);
    }
}

TEST(the_users_default_profile_comes_before_the_machines)
{
    scoped(profile) p = {0};
    put("machine/config.yaml", "default_profile: strict");
    put("user/config.yaml", "# Nothing yet.\n");
    assert_ok(resolve(&p, NULL, NULL, NULL));
    assert_string_equal(p.name, "strict");
    put("user/config.yaml", "default_profile: governed");
    assert_ok(resolve(&p, NULL, NULL, NULL));
    assert_string_equal(p.name, "governed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FOLDERS(inherited_values_shrink_and_chosen_ones_are_denied),
        WITH_FOLDERS(a_ceiling_grants_only_what_it_lists),
        WITH_FOLDERS(a_link_that_code_could_have_planted_leads_nowhere),
        WITH_FOLDERS(a_ceiling_imposes_its_restrictions),
        WITH_FOLDERS(a_user_can_lower_the_machines_ceiling_but_not_lift_it),
        WITH_FOLDERS(a_users_language_brings_no_image_or_limit_past_the_ceiling),
        WITH_FOLDERS(a_broken_configuration_stops_every_run),
        WITH_FOLDERS(the_users_default_profile_comes_before_the_machines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
