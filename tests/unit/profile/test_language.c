#include "fixture.h"

#include "profile/java.h"

extern const embedded_file shipped_languages[];

static bool choose(language *lang, const char *name, const char *file, const char *code)
{
    language_free(lang);
    return language_select(lang, user, name, file, bytes_of(code), &err);
}

/* Shipped files skip the checks when they load, so they get them here. */
TEST(shipped_rows_pass_as_a_users_would)
{
    scoped(buffer) table = {0};
    for (const embedded_file *file = shipped_languages; file->name; file++)
        buffer_append_text(&table, file->content.data);
    put("user/languages.yaml", buffer_text(&table));

    scoped(strlist) names = {0};
    assert_ok(language_names(&names, user, &err));
    assert_list(&names,
                "c, cpp, go, java, javascript, php, python, r, ruby, rust, shell, typescript");
}

TEST(the_name_comes_first_then_the_extension_then_the_first_line)
{
    static const char *const cases[][4] = {
        {"C++", "a.py", "#!/bin/sh", "cpp"},
        {"Python", NULL, "", "python"},
        {NULL, "a.rb", "#!/bin/sh", "ruby"},
        {NULL, "dir.c/REPORT.PY", "", "python"},
        {NULL, "plot.R", "", "r"},
        {NULL, "dir.c/tool", "#!/bin/bash -e\n", "shell"},
        {NULL, "tool.v2", "\xef\xbb\xbf#! /usr/bin/env node\r\n", "javascript"},
        {NULL, "tool", "#!/usr/bin/env -S A=1 python3.12 -u", "python"},
        {NULL, NULL, "#!/bin/sh", "shell"},
        {NULL, NULL, "print(1)", "python"},
        {NULL, NULL, NULL, "python"},
    };
    scoped(language) lang = {0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(choose(&lang, cases[i][0], cases[i][1], cases[i][2]));
        assert_string_equal(lang.name, cases[i][3]);
    }
    assert_refused(choose(&lang, "pyhton", NULL, ""), ERROR_LANGUAGE, "did you mean \"python\"?");
    assert_refused(choose(&lang, NULL, "notes.txt", "x"), ERROR_LANGUAGE, "name one of");
    assert_refused(choose(&lang, NULL, NULL, "#!/usr/bin/perl"), ERROR_LANGUAGE, "name one of");
}

TEST(a_users_table_adds_rows_and_changes_keys)
{
    put("user/languages.yaml", "perl: {extensions: [.pl, .r], images: [perl], run: [perl, "
                               "'{file}'], limits: {memory: 1g}}\n"
                               "python: {run: [pypy, '{file}'], env: {A: 1}, extensions: [.pypy]}");
    scoped(language) lang = {0};
    assert_ok(choose(&lang, NULL, "a.r", ""));
    assert_string_equal(lang.file, "main.pl");
    assert_true(lang.limits.memory == GIB && lang.limits.pids == 0);

    assert_ok(choose(&lang, "py", NULL, ""));
    assert_list(&lang.run, "pypy, {file}");
    assert_true(strlist_has(&lang.images, "ctrun/python"));
    assert_true(strlist_get(&lang.env, "A") && strlist_get(&lang.env, "PYTHONDONTWRITEBYTECODE"));
    assert_true(lang.boot.command.count == 0 && !lang.boot.repl);
    assert_refused(choose(&lang, NULL, "a.py", ""), ERROR_LANGUAGE, "name one of");
}

TEST(a_mistake_in_any_row_is_refused)
{
    static const char *const cases[][2] = {
        {"[perl]", "languages.yaml:1: not a table"},
        {"perl:", "languages.yaml:1: found nothing"},
        {"\nperl: {run: [perl]}", "languages.yaml:2: perl needs both images and run"},
        {"go:\n  imgaes: [x]",
         "languages.yaml:2: unknown key \"imgaes\"; did you mean \"images\"?"},
        {"go: {extensions: [go]}", "not an extension"},
        {"go: {compile: []}", "add compile"},
        {"go: {file: ../x}", "not a file's name"},
        {"go: {run: [go, {file}]}", "run: found keys and values"},
        {"go: {limits: {memory: 1}}", "not a size"},
        {"go: {boot: {script: [x]}}", "no boot script"},
        {"go: {boot: {command: [x]}}", "add boot.script"},
        {"go: {}\nGo: {}", "languages.yaml:2: duplicate language"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        scoped(language) lang = {0};
        put("user/languages.yaml", cases[i][0]);
        assert_refused(choose(&lang, "python", NULL, ""), ERROR_LANGUAGE, cases[i][1]);
    }
}

TEST(java_is_named_after_its_classes)
{
    static const char *const cases[][3] = {
        {"public class Hello {}", "Hello", "Hello"},
        {"// public class A\n/* public class B */ public final class/**/C<T>{}", "C", "C"},
        {"@Note(\"\\\" public class A\") @Of(B.class) public enum C {}", "C", "C"},
        {"class A { char c = '}'; String s = \"\"\"\n\"}\n\"\"\"; public class B {} } public "
         "record C() {}",
         "C", "C"},
        {"package com.example;\nimport java.util.*;\npublic class A {}", "A", "com.example.A"},
        {"class A {} class B { public static void main(String[] a) {} }", "B", "B"},
        {"public class A {} class B { static void main(String[] a) {} }", "A", "B"},
        {"class A { void main() {} } public class B { void main() {} }", "B", "B"},
        {"\xef\xbb\xbfpublic class Größe$1 {}", "Größe$1", "Größe$1"},
        {"public class ../../x", "Main", "Main"},
        {"\"\\", "Main", "Main"},
        {"/*", "Main", "Main"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        scoped(java_names) names = java_names_of(bytes_of(cases[i][0]));
        assert_string_equal(names.file, cases[i][1]);
        assert_string_equal(names.main, cases[i][2]);
    }

    const char *code = "package p; public class Hello {}";
    scoped(language) lang = {0};
    scoped(strlist) run = {0};
    assert_ok(choose(&lang, "java", NULL, code));
    assert_string_equal(lang.file, "Hello.java");
    language_expand(&run, &lang.run, bytes_of(code));
    assert_string_equal(run.items[run.count - 1], "p.Hello");
}

TEST(a_bom_and_crlf_go_but_data_stays)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbf"
         "a\r\nb\rc\r\n",
         "a\nb\rc\n"},
        {"#!/bin/sh\na\r\nb\r\n", "#!/bin/sh\na\nb\n"},
        {"cat <<E\nGET /\r\nE\n", "cat <<E\nGET /\r\nE\n"},
        {"\xef\xbb\xbf", ""},
        {"#!/bin/sh\ra\r", "#!/bin/sh\na\n"},
        {"tr -d '\r'", "tr -d '\r'"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        scoped(buffer) code = {0};
        buffer_append_text(&code, cases[i][0]);
        language_clean_source(&code);
        assert_string_equal(buffer_text(&code), cases[i][1]);
    }

    scoped(buffer) archive = {0};
    buffer_append(&archive, "PK\r\n\0\r\n", 7);
    language_clean_source(&archive);
    assert_int_equal(archive.size, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FOLDERS(shipped_rows_pass_as_a_users_would),
        WITH_FOLDERS(the_name_comes_first_then_the_extension_then_the_first_line),
        WITH_FOLDERS(a_users_table_adds_rows_and_changes_keys),
        WITH_FOLDERS(a_mistake_in_any_row_is_refused),
        WITH_FOLDERS(java_is_named_after_its_classes),
        WITH_FOLDERS(a_bom_and_crlf_go_but_data_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
