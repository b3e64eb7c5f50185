#include <sys/stat.h>

#include "fixture.h"

extern const embedded_file shipped_profiles[];

/* Shipped files skip the checks when they load, so they get them here. */
TEST(shipped_profiles_pass_as_a_users_would)
{
    for (const embedded_file *file = shipped_profiles; file->name; file++) {
        scoped(profile) p = {0};
        assert_ok(load_text(&p, file->content.data) && profile_finish(&p, NULL, user, &err));
    }
}

TEST(the_default_and_strict_have_their_documented_limits)
{
    scoped(profile) p = {0};
    assert_ok(resolve(&p, NULL, NULL, NULL));
    assert_string_equal(p.name, "code-exec");
    assert_true(p.tier == TIER_CONTAINER && p.backend == BACKEND_DOCKER);
    assert_true(p.limits.memory == 512 * MIB && p.limits.disk == 128 * MIB);
    assert_true(p.commands.children && !p.commands.restricted && !p.network.allow.count);

    assert_ok(resolve(&p, "strict", NULL, NULL));
    assert_true(p.limits.memory == 256 * MIB && p.limits.disk == 50 * MIB);
    assert_true(p.limits.millicpus == 500 && p.limits.timeout_ms == 10000);
}

TEST(mistakes_are_refused_with_their_line)
{
    static const char *const cases[][2] = {
        {"", "team.yaml:1: found nothing"},
        {"- a", "team.yaml:1: found a list"},
        {"version: 2", "reads version 1"},
        {"limits:\n  memroy: 1g",
         "team.yaml:2: unknown key \"memroy\" under limits; did you mean \"memory\"?"},
        {"limit: {memory: 1g}", "did you mean \"limits\"?"},
        {"memory: 1g", "indent it under limits"},
        {"limits:\n  network: {allow: []}", "move it out of limits"},
        {"limits:\n  pids: 9\n  PIDS: 99", "team.yaml:3: duplicate key \"limits.pids\""},
        {"limits: {pids: 9}\nlimits.pids: 99", "team.yaml:2: duplicate key"},
        {"commands:", "team.yaml:1: commands: found nothing"},
        {"commands:\n  allow:", "team.yaml:2: commands.allow: found nothing"},
        {"commands: {allow: ls}", "write a list"},
        {"commands: {allow: ['ls, cat']}", "not a command"},
        {"commands: {allow: ['']}", "empty"},
        {"commands: {children: 0}", "neither true nor false"},
        {"limits: {memory: 512}", "limits.memory: \"512\" is not a size"},
        {"limits: {memory: 0m}", "out of range"},
        {"limits: {timeout: 0}", "out of range"},
        {"limits: {pids: no}", "not a whole number"},
        {"limits: {pids: -1}", "not a whole number"},
        {"limits: {capture: 65m}", "to 64m"},
        {"tier: 5", "use one of: permissions, network, container, session"},
        {"tier: contianer", "did you mean \"container\"?"},
        {"backend: firecracker", "\"firecracker\" is not supported"},
        {"backend: process", "team.yaml:1: backend: tiers 3 and 4 need a container"},
        {"tier: 1\nimage: alpine", "team.yaml:2: image: the process back end"},
        {"tier: 2\nruntime: runsc", "team.yaml:2: runtime: the process back end"},
        {"tier: 1\nnetwork: {allow: [example.com]}", "team.yaml:2: network.allow: tier 1"},
        {"tier: 4\nfiles: {write: [/data]}", "team.yaml:2: files.write: at tier 4"},
        {"files:\n  read:\n    - /a\n    - data",
         "team.yaml:4: files.read: \"data\" is not an absolute"},
        {"image: python 3", "not an image"},
        {"network: {allow: ['https://example.com/x']}", "team.yaml:1: network.allow: "},
        {"network: {routes: [{name: a, url: 'https://a.test'}]}", "either key_env or key_file"},
        {"network: {routes: [{name: a, url: a.test, key_env: K}]}", "not a base URL"},
        {"network: {routes: [{header: 'X-Key: secret'}]}", "place for the key"},
        {"network: {routes: [{name: a, url: 'https://a.test', key_env: K}, "
         "{name: a, url: 'https://b.test', key_env: K}]}",
         "two routes have one name"},
        {"packages: {allow: [pandas==2.2]}", "with no version"},
        {"env: {A=B: c}", "not a variable's name"},
        {"env: {A: }", "env.A: found nothing"},
        {"policy: {rules: [{match: x}]}", "\"risk\" is missing"},
        {"policy: {rules: [{risk: high}]}", "either match or check"},
        {"policy:\n  rules:\n    - {match: '(', risk: high}", "team.yaml:3: match: "},
        {"policy: {rules: [{check: sodo, risk: high}]}", "sudo"},
        {"extends: stirct",
         "team.yaml:1: extends: unknown profile \"stirct\"; did you mean \"strict\"?"},
        {"extends: [strict]", "write a single value"},
        {"extends: team", "cannot extend itself"},
        {"extends: ./team.yaml", "leads back"},
        {"extends: gone.yaml", "team.yaml:1: extends: cannot read"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        scoped(profile) p = {0};
        assert_refused(load_text(&p, cases[i][0]), ERROR_PROFILE, cases[i][1]);
    }
}

TEST(extends_replaces_what_allows_and_adds_what_denies)
{
    put("user/shared/base.yml",
        "extends: strict\n"
        "description: The base\n"
        "limits: {pids: 20}\n"
        "commands: {allow: [ls, cat]}\n"
        "network: {allow: [a.test]}\n"
        "env: {A: 1, B: no}\n"
        "policy: {deny_imports: [socket], rules: [{match: a, risk: high}]}");
    scoped(profile) p = {0};
    assert_ok(load_text(&p, "policy: {rules: []}"));
    size_t inherited = p.policy.rule_count;
    assert_true(inherited > 0);

    assert_ok(load_text(&p,
                        "extends: ../shared/base.yml\n"
                        "commands: {allow: []}\n"
                        "network: {allow: [b.test]}\n"
                        "env: {A: '', C: 3}\n"
                        "policy: {deny_imports: [os, socket], rules: [{match: b, risk: low}]}"));
    assert_true(p.limits.pids == 20 && p.limits.memory == 256 * MIB && !p.description);
    assert_true(p.commands.restricted && p.commands.allow.count == 0);
    assert_list(&p.network.allow, "b.test");
    assert_list(&p.env, "A=, B=no, C=3");
    assert_list(&p.policy.deny_imports, "socket, os");
    assert_int_equal(p.policy.rule_count, inherited + 2);
}

TEST(a_circle_of_files_is_refused)
{
    put("user/profiles/other.yaml", "\nextends: team");
    scoped(profile) p = {0};
    assert_refused(load_text(&p, "extends: other"), ERROR_PROFILE,
                   "other.yaml:2: extends: this leads back");
}

TEST(a_users_file_shadows_only_its_own_name)
{
    put("user/profiles/code-exec.yaml", "extends: code-exec\nenv: {MINE: 1}");
    scoped(profile) p = {0};
    assert_ok(resolve(&p, NULL, NULL, NULL));
    assert_list(&p.env, "MINE=1");
    assert_ok(resolve(&p, "strict", NULL, NULL));
    assert_list(&p.env, "");
}

TEST(what_is_no_readable_file_is_not_passed_over)
{
    put("user/profiles/chatbot.yaml", "tier: 1");
    put("user/profiles/chatbot.yml", "tier: 1");
    autofree char *link = path_join(user, "profiles/strict.yaml");
    autofree char *fifo = path_join(user, "profiles/pipe.yaml");
    assert_true(symlink("gone", link) == 0 && mkfifo(fifo, 0600) == 0);

    scoped(profile) p = {0};
    assert_refused(resolve(&p, "strict", NULL, NULL), ERROR_PROFILE, "cannot read");
    assert_refused(resolve(&p, "pipe", NULL, NULL), ERROR_PROFILE, "not a regular file");
    assert_refused(resolve(&p, "chatbot", NULL, NULL), ERROR_PROFILE, "there are both");
}

TEST(the_back_end_follows_the_tier_unless_it_is_named)
{
    scoped(profile) p = {0};
    assert_ok(load_text(&p, "tier: 2"));
    assert_int_equal(p.backend, BACKEND_PROCESS);
    assert_ok(load_text(&p, "extends: chatbot\nbackend: docker\nimage: alpine"));
    assert_int_equal(p.backend, BACKEND_DOCKER);
    assert_ok(load_text(&p, "extends: chatbot\nTier: Container"));
    assert_int_equal(p.backend, BACKEND_DOCKER);
}

TEST(flags_set_keys_and_are_named_in_errors)
{
    scoped(profile) p = {0};
    assert_ok(resolve(&p, "coding", "network.allow", "a.test:8443"));
    assert_true(strlist_has(&p.network.allow, "pypi.org") &&
                strlist_has(&p.network.allow, "a.test:8443"));
    assert_refused(resolve(&p, NULL, "limits.memory", "512"), ERROR_USAGE, "--memory: \"512\"");
    assert_refused(resolve(&p, NULL, "limits.cpus", "0"), ERROR_USAGE, "--cpus: 0 is out of range");
    assert_refused(resolve(&p, NULL, "limits.memroy", "1g"), ERROR_USAGE, "not a setting");
    assert_refused(resolve(&p, "chatbot", "image", "alpine"), ERROR_PROFILE,
                   "--image: the process");
    assert_refused(resolve(&p, "chatbot", "network.allow", "a.test"), ERROR_PROFILE,
                   "--allow-host: tier 1");
}

TEST(an_untrusted_caller_can_only_tighten)
{
    scoped(profile) p = {0};
    assert_ok(profile_load(&p, user, "strict", &err));
    static const char *const denied[][2] = {
        {"limits.timeout", "11s"},
        {"limits.memory", "257m"},
        {"image", "alpine"},
        {"files.read", "/"},
        {"network.allow", "a.test"},
        {"commands.children", "true"},
        {"tier", "1"},
        {"pool.size", "0"},
    };
    for (size_t i = 0; i < COUNT(denied); i++)
        assert_refused(profile_override(&p, denied[i][0], denied[i][1], true, &err), ERROR_DENIED,
                       denied[i][0]);
    assert_refused(profile_override(&p, "limits.timeout", "soon", true, &err), ERROR_USAGE,
                   "limits.timeout");

    assert_ok(profile_override(&p, "limits.timeout", "2s", true, &err));
    assert_ok(profile_override(&p, "commands.children", "false", true, &err));
    assert_true(p.limits.timeout_ms == 2000 && p.limits.memory == 256 * MIB &&
                !p.commands.children);
}

TEST(inherited_tmpfs_sizes_shrink_and_chosen_ones_must_fit)
{
    scoped(profile) p = {0};
    for (uint64_t memory = 16; memory < 4200; memory += 1 + memory / 8) {
        autofree char *size = xformat("%um", (unsigned)memory);
        assert_ok(resolve(&p, "coding", "limits.memory", size));
        assert_in_range(p.limits.disk + p.limits.tmp + p.limits.shm, memory * MIB / 2,
                        memory * MIB / 4 * 3);
        assert_true(p.limits.disk >= p.limits.tmp && p.limits.tmp >= p.limits.shm &&
                    p.limits.shm >= MIB);
    }

    assert_ok(resolve(&p, NULL, "limits.disk", "300m"));
    assert_int_equal(p.limits.disk, 300 * MIB);
    assert_true(p.limits.tmp + p.limits.shm <= 84 * MIB);
    assert_refused(resolve(&p, NULL, "limits.disk", "1g"), ERROR_PROFILE,
                   "--disk: 1 GiB does not fit");
    assert_contains(err.message, "raise the memory to 1368m");

    put("user/profiles/team.yaml", "limits:\n  disk: 1g");
    assert_refused(resolve(&p, "team", "limits.memory", "1367m"), ERROR_PROFILE,
                   "team.yaml:2: limits.disk");
    assert_ok(resolve(&p, "team", "limits.memory", "1368m"));
}

TEST(a_language_raises_only_default_limits)
{
    language hungry = {.limits = {.memory = GIB, .timeout_ms = 90000, .pids = 8}};
    scoped(profile) p = {0};
    assert_ok(load_text(&p, "limits: {timeout: 5s}") && profile_finish(&p, &hungry, user, &err));
    assert_true(p.limits.memory == GIB && p.limits.timeout_ms == 5000 && p.limits.pids == 128);
    assert_ok(load_text(&p, "extends: strict") && profile_finish(&p, &hungry, user, &err));
    assert_int_equal(p.limits.memory, 256 * MIB);
}

TEST(a_shipped_image_gives_way_to_a_language_that_it_lacks)
{
    static const char *const cases[][3] = {
        {"extends: data-science", "shell", "ctrun/data-science"},
        {"extends: data-science", "go", NULL},
        {"image: ctrun/data-science", "go", "ctrun/data-science"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        scoped(profile) p = {0};
        scoped(language) lang = {0};
        assert_ok(language_select(&lang, user, cases[i][1], NULL, bytes_of(""), &err));
        assert_ok(load_text(&p, cases[i][0]) && profile_finish(&p, &lang, user, &err));
        assert_true(text_equal(p.image, cases[i][2]));
    }
}

TEST(what_show_prints_loads_as_the_same_profile)
{
    static const char *const texts[] = {
        "extends: api-agent",
        "extends: data-science\ncommands: {allow: []}",
        "extends: governed\n"
        "description: \"a: \\\"b\\\" # \\e[1m\\u2028ü\\n\"\n"
        "limits: {memory: 70000001B, cpus: 0.125, timeout: 1500ms}\n"
        "env: {A: '', B: 'null', C: '*x', 'null': '~'}\n"
        "network: {allow: ['*.a.test:8443'], routes: [{name: a, url: 'https://a.test', key_env: "
        "K}]}\n"
        "policy: {rules: [{match: '\\bDROP\\s+''', risk: high}]}",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        scoped(profile) p = {0};
        assert_ok(load_text(&p, texts[i]) && profile_finish(&p, NULL, user, &err));
        owned(cJSON) *before = profile_to_json(&p);
        autofree char *yaml = profile_to_yaml(&p);
        assert_ok(load_text(&p, yaml) && profile_finish(&p, NULL, user, &err));
        owned(cJSON) *after = profile_to_json(&p);
        assert_true(cJSON_Compare(before, after, true));
    }
}

/* Under the sanitizers, this is the test that no path through the reader leaks or overruns. */
TEST(a_damaged_file_loads_or_is_refused_by_name)
{
    scoped(profile) p = {0};
    assert_ok(resolve(&p, "governed", "network.allow", "a.test"));
    autofree char *yaml = profile_to_yaml(&p);
    static const char marks[] = "[]{}:,-*&!?|>#'\" \n\t0x\xff";
    unsigned seed = 1;
    for (int round = 0; round < 1000; round++) {
        autofree char *damaged = xstrdup(yaml);
        for (int i = 0; i <= round % 3; i++)
            damaged[(size_t)rand_r(&seed) % strlen(yaml)] =
                marks[(size_t)rand_r(&seed) % strlen(marks)];
        if (!load_text(&p, damaged))
            assert_refused(false, ERROR_PROFILE, "team.yaml:");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FOLDERS(shipped_profiles_pass_as_a_users_would),
        WITH_FOLDERS(the_default_and_strict_have_their_documented_limits),
        WITH_FOLDERS(mistakes_are_refused_with_their_line),
        WITH_FOLDERS(extends_replaces_what_allows_and_adds_what_denies),
        WITH_FOLDERS(a_circle_of_files_is_refused),
        WITH_FOLDERS(a_users_file_shadows_only_its_own_name),
        WITH_FOLDERS(what_is_no_readable_file_is_not_passed_over),
        WITH_FOLDERS(the_back_end_follows_the_tier_unless_it_is_named),
        WITH_FOLDERS(flags_set_keys_and_are_named_in_errors),
        WITH_FOLDERS(an_untrusted_caller_can_only_tighten),
        WITH_FOLDERS(inherited_tmpfs_sizes_shrink_and_chosen_ones_must_fit),
        WITH_FOLDERS(a_language_raises_only_default_limits),
        WITH_FOLDERS(a_shipped_image_gives_way_to_a_language_that_it_lacks),
        WITH_FOLDERS(what_show_prints_loads_as_the_same_profile),
        WITH_FOLDERS(a_damaged_file_loads_or_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
