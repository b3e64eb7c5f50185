/* Every text here is only ever judged, never run. */
#include "unit.h"

#include "policy/policy.h"
#include "rules/rules.h"

#define LIST(...) ((strlist){(char *[]){__VA_ARGS__, NULL}, COUNT(((char *[]){__VA_ARGS__}))})

static verdict judge(const policy_request *request)
{
    verdict v;
    error err;
    assert_true(policy_judge(&v, request, &err));
    return v;
}

static verdict judge_command(const profile *p, strlist command)
{
    return judge(&(policy_request){.profile = p, .command = &command});
}

static verdict judge_code(const profile *p, char *interpreter, const char *code)
{
    language lang = {.name = "custom", .run = LIST(interpreter, "{file}")};
    return judge(&(policy_request){.profile = p, .language = &lang, .code = bytes_of(code)});
}

static void expect(verdict v, decision d, risk r, const char *rule)
{
    assert_string_equal(v.rule, rule);
    assert_int_equal(v.decision, d);
    assert_int_equal(v.risk, r);
}

TEST(grants_make_a_medium_risk)
{
    strlist ls = LIST("ls");
    expect(judge_command(&(profile){0}, ls), DECISION_RUN, RISK_LOW, "");
    expect(judge_command(&(profile){.files.read = LIST("/a")}, ls), DECISION_RUN, RISK_MEDIUM,
           "files.read");
    expect(judge_command(&(profile){.network.allow = LIST("a.test")}, ls), DECISION_RUN,
           RISK_MEDIUM, "network.allow");
    expect(judge(&(policy_request){&(profile){0}, .command = &ls, .packages = &LIST("a")}),
           DECISION_RUN, RISK_MEDIUM, "--with");
}

TEST(the_highest_risk_decides)
{
    policy_rule rules[] = {
        {.match = "TODO", .risk = RISK_MEDIUM},
        {.check = "sudo", .risk = RISK_HIGH},
        {.match = "^DROP\\s+TABLE$", .risk = RISK_HIGH, .reason = "destroys data"},
        {.check = "wipe_system", .risk = RISK_CRITICAL},
    };
    profile p = {.policy = {.rules = rules, .rule_count = COUNT(rules)}};
    expect(judge_code(&p, "sh", ""), DECISION_RUN, RISK_LOW, "");
    expect(judge_code(&p, "sh", "# TODO"), DECISION_RUN, RISK_MEDIUM, "TODO");
    expect(judge_code(&p, "sh", "sudo id # TODO"), DECISION_ASK, RISK_HIGH, "sudo");
    expect(judge_command(&p, LIST("sudo", "rm", "-rf", "/")), DECISION_DENY, RISK_CRITICAL,
           "wipe_system");
    expect(judge_command(&p, LIST("echo", "; sudo id")), DECISION_RUN, RISK_LOW, "");
    expect(judge_command(&p, LIST("DROP", "TABLE")), DECISION_ASK, RISK_HIGH, rules[2].match);

    assert_string_equal(judge_code(&p, "psql", "a\r\nDROP TABLE\r\n").reason,
                        "line 2: destroys data");
    assert_string_equal(judge_code(&p, "bash", "a\nb\nsh -c 'c\nsudo id'").reason,
                        "line 3: runs a command as another user");
}

TEST(a_costly_pattern_fails_closed)
{
    scoped(buffer) code = {0};
    for (int i = 0; i < 100000; i++)
        buffer_append_text(&code, "a");
    buffer_append_text(&code, "\nb");

    /* Exponential, and merely quadratic. */
    char *patterns[] = {"(a+)+b", "a.*b", "a*+[bc]"};
    for (size_t i = 0; i < COUNT(patterns); i++) {
        profile p = {.policy = {.rules = &(policy_rule){.match = patterns[i], .risk = RISK_HIGH},
                                .rule_count = 1}};
        policy_request request = {&p, &(language){.name = "c"}, .code = buffer_bytes(&code)};
        verdict v;
        error err;
        assert_false(policy_judge(&v, &request, &err));
        assert_contains(err.message, "too costly");
        assert_int_equal(v.decision, DECISION_DENY);
    }
}

TEST(a_bad_pattern_says_where)
{
    error err;
    assert_false(rules_validate_pattern("a(b", &err));
    assert_contains(err.message, "missing closing parenthesis at offset 3");
}

TEST(deny_imports_covers_each_form)
{
    profile p = {.policy.deny_imports = LIST("socket", "http.client")};
    const char *denied[] = {
        "import socket",
        "import os, socket as s",
        "import socket.x",
        "import os, \\\n  socket",
        "if x: import socket",
        "x = 1; import socket",
        "\xef\xbb\xbfimport socket\r\n",
        "def f():\n\tfrom socket import *",
        "from http import client",
        "from http import (\n  cookies,  # a\n  client as c,\n)",
        "from http.client import HTTPConnection",
        "s = __import__('socket')",
        "importlib.import_module(\"socket\")",
        "from importlib import import_module as load\nload(name='socket')",
        "exec('import socket')",
        "os.system('python3 -c \"import socket\"')",
    };
    const char *allowed[] = {
        "import socketserver",  "import http.cookies",   "from http import cookies",
        "from . import socket", "from .socket import a", "from mine import socket",
        "# import socket",      "'''\nimport socket'''", "print('import socket')",
        "socket = 1",           "import os as socket",
    };
    for (size_t i = 0; i < COUNT(denied); i++)
        expect(judge_code(&p, "python3", denied[i]), DECISION_DENY, RISK_CRITICAL,
               "policy.deny_imports");
    for (size_t i = 0; i < COUNT(allowed); i++)
        expect(judge_code(&p, "python3", allowed[i]), DECISION_RUN, RISK_LOW, "");
    assert_int_equal(judge_command(&p, LIST("python3", "-m", "socket")).decision, DECISION_DENY);
    assert_int_equal(judge_code(&p, "node", "require('socket')").decision, DECISION_RUN);
}

TEST(commands_allow_is_a_rule_for_entries_and_subcommands)
{
    profile p = {.commands = {true, LIST("ls", "sh", "git status", "/usr/bin/git  log --oneline")}};
    expect(judge_command(&p, LIST("/bin/ls", "-l")), DECISION_RUN, RISK_LOW, "");
    expect(judge_command(&p, LIST("git", "status", "-s")), DECISION_RUN, RISK_LOW, "");
    expect(judge_command(&p, LIST("git", "log", "--oneline")), DECISION_RUN, RISK_LOW, "");
    /* The kernel refuses `id`. */
    expect(judge_code(&p, "sh", "cd a; git status; echo git push; id"), DECISION_RUN, RISK_LOW, "");

    verdict denied[] = {
        judge_command(&p, LIST("id")),
        judge_command(&p, LIST("git", "push")),
        judge_command(&p, LIST("lsblk")),
        judge_command(&p, LIST("git")),
        judge_command(&p, LIST("git", "log")),
        judge_command(&p, LIST("git", "statuses")),
        judge_command(&p, LIST("git", "-c", "a=b", "status")),
        judge_command(&p, LIST("sh", "-c", "ls; git push")),
        judge_code(&p, "sh", "x=$(git $what)"),
        judge_code(&p, "python3", "print(1)"),
        judge_command(&(profile){.commands.restricted = true}, LIST("ls")),
    };
    for (size_t i = 0; i < COUNT(denied); i++)
        expect(denied[i], DECISION_DENY, RISK_CRITICAL, "commands.allow");
    assert_contains(denied[0].reason, "id is not among the allowed commands (ls, sh, git status");
    assert_contains(denied[1].reason, "git is allowed only as: git status, ");

    scoped(strlist) programs = {0};
    policy_allowed_programs(&programs, &(profile){.commands.allow = LIST("git a", "git b", "ls")});
    autofree char *joined = strlist_join(&programs, ",");
    assert_string_equal(joined, "git,ls");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grants_make_a_medium_risk),
        cmocka_unit_test(the_highest_risk_decides),
        cmocka_unit_test(a_costly_pattern_fails_closed),
        cmocka_unit_test(a_bad_pattern_says_where),
        cmocka_unit_test(deny_imports_covers_each_form),
        cmocka_unit_test(commands_allow_is_a_rule_for_entries_and_subcommands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
