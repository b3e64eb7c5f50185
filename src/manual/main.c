/* write-manual CTRUN TEMPLATE PAGE: fills in the manual page from what the program CTRUN says of
 * its own commands and of the keys of a profile. */
#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/query.h"
#include "base/text.h"

/* A command with this many of the first command's options refers to them there. */
enum { WORTH_A_REFERENCE = 5 };

typedef struct {
    const char *ctrun;
    buffer roff;
    cJSON *first_options; /* those of the first command on the page */
    char *first_name;
} page;

static void page_free(page *p)
{
    buffer_free(&p->roff);
    cJSON_Delete(p->first_options);
    free(p->first_name);
}

/* Left to itself, roff would read requests in the text, and typeset what has to be typed. */
static void add_text(page *p, const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            buffer_append_text(&p->roff, "\\&");
        const char *escape = isascii(*c) ? escapes[(unsigned char)*c] : NULL;
        buffer_append_text(&p->roff, escape ? escape : (char[]){*c, '\0'});
    }
}

static void add(page *p, const char *before, const char *text, const char *after)
{
    buffer_append_text(&p->roff, before);
    add_text(p, text);
    buffer_append_text(&p->roff, after);
}

static cJSON *ask(const page *p, const strlist *words, const char *last, error *err)
{
    scoped(strlist) argv = {0};
    strlist_add(&argv, p->ctrun);
    strlist_extend(&argv, words);
    strlist_add(&argv, last);
    cJSON *answer = query_json(argv.items, err);
    autofree char *command = text_shell_join(&argv);
    if (!answer)
        fail_context(err, "%s", command);
    return answer;
}

static void add_option(page *p, const cJSON *row)
{
    buffer_append_text(&p->roff, ".TP\n");
    if (json_string(row, "letter"))
        add(p, "\\fB\\-", json_string(row, "letter"), "\\fR, ");
    add(p, "\\fB\\-\\-", json_string(row, "name"), "\\fR");
    if (json_string(row, "value"))
        add(p, " \\fI", json_string(row, "value"), "\\fR");
    add(p, "\n", json_string(row, "help"), json_is_true(row, "repeats") ? " (repeatable)\n" : "\n");
}

static bool is_shared(const page *p, const cJSON *row)
{
    const cJSON *first;
    cJSON_ArrayForEach (first, p->first_options)
        if (cJSON_Compare(first, row, true))
            return true;
    return false;
}

static void add_options(page *p, const cJSON *options)
{
    scoped(strlist) shared = {0};
    const cJSON *row;
    cJSON_ArrayForEach (row, options)
        if (is_shared(p, row))
            strlist_adopt(&shared, xformat("--%s", json_string(row, "name")));

    bool refers = shared.count >= WORTH_A_REFERENCE;
    cJSON_ArrayForEach (row, options)
        if (!refers || !is_shared(p, row))
            add_option(p, row);
    if (refers) {
        autofree char *names = strlist_join(&shared, ", ");
        add(p, ".PP\nAs for \\fB", p->first_name, "\\fR:\n");
        add(p, "", names, ".\n");
    }
}

static void add_command(page *p, const strlist *words, const cJSON *help)
{
    autofree char *name = strlist_join(words, " ");
    autofree char *usage = text_replace(json_string(help, "usage"), "\n", "\nctrun ");
    add(p, ".SS ", name, "\n");
    add(p, ".nf\n.ft B\nctrun ", usage, "\n.ft R\n.fi\n");
    add(p, ".PP\n", json_string(help, "description"), "\n");
    add_options(p, json_get(help, "options"));
    if (json_string(help, "examples")) {
        autofree char *examples = xstrdup(json_string(help, "examples"));
        buffer_append_text(&p->roff, ".PP\nFor example:\n.RS 4\n.PD 0\n");
        for (char *rest = examples, *line; (line = strsep(&rest, "\n"));)
            add(p, ".PP\n", line, "\n");
        buffer_append_text(&p->roff, ".PD\n.RE\n");
    }
    if (!p->first_name) {
        p->first_name = take(name);
        p->first_options = cJSON_Duplicate(json_get(help, "options"), true);
    }
}

static bool add_commands(page *p, strlist *words, error *err)
{
    owned(cJSON) *help = ask(p, words, "--help=json", err);
    if (!help)
        return false;
    const cJSON *command, *commands = json_get(help, "commands");
    if (words->count == 0)
        cJSON_ArrayForEach (command, commands) {
            add(p, ".TP 12\n.B ", command->string, "\n");
            add(p, "", command->valuestring, "\n");
        }
    if (json_string(help, "usage"))
        add_command(p, words, help);

    cJSON_ArrayForEach (command, commands) {
        strlist_add(words, command->string);
        if (!add_commands(p, words, err))
            return false;
        strlist_remove(words, words->count - 1);
    }
    return true;
}

static void add_key(page *p, const char *name, const cJSON *key)
{
    const cJSON *choice, *value = json_get(key, "default");
    add(p, ".TP\n\\fB", name, "\\fR");
    if (value) {
        autofree char *text = value->valuestring ? xstrdup(value->valuestring) : json_format(value);
        add(p, " (default: ", text, ")");
    }
    if (json_get(key, "items"))
        buffer_append_text(&p->roff, " (a list)");
    cJSON_ArrayForEach (choice, json_get(key, "enum"))
        if (choice->valuestring)
            add(p, choice->prev->next ? "|" : " ", choice->valuestring, "");
    add(p, "\n", json_string(key, "description"), "\n");
}

static void add_keys(page *p, const char *prefix, const cJSON *object)
{
    const cJSON *key;
    cJSON_ArrayForEach (key, json_get(object, "properties")) {
        const cJSON *items = json_get(key, "items");
        autofree char *name = xformat("%s%s", prefix, key->string);
        autofree char *inner = xformat("%s%s.", name, items ? "[]" : "");
        if (json_string(key, "description"))
            add_key(p, name, key);
        add_keys(p, inner, items ? items : key);
    }
}

static bool write_page(page *p, const char *template_path, const char *path, error *err)
{
    scoped(buffer) template = {0};
    scoped(strlist) words = {0};
    if (!file_read(&template, template_path, MIB, err) || !add_commands(p, &words, err))
        return false;
    autofree char *commands = buffer_take_text(&p->roff);

    strlist_add(&words, "profile");
    owned(cJSON) *schema = ask(p, &words, "schema", err);
    if (!schema)
        return false;
    add_keys(p, "", schema);

    autofree char *half = text_replace(buffer_text(&template), "%COMMANDS%\n", commands);
    autofree char *whole = text_replace(half, "%KEYS%\n", buffer_text(&p->roff));
    return file_replace(path, bytes_of(whole), err);
}

int main(int argc, char **argv)
{
    scoped(page) p = {.ctrun = argv[1]};
    error err;
    bool written = argc == 4 ? write_page(&p, argv[2], argv[3], &err)
                             : fail(&err, ERROR_USAGE, "usage: write-manual CTRUN TEMPLATE PAGE");
    return written ? 0 : error_report(&err);
}
