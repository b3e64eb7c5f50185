#include "admin/completion/values.h"

#include <ctype.h>
#include <string.h>

#include "base/paths.h"
#include "base/query.h"
#include "base/text.h"
#include "profile/language.h"

/* Placeholders that stand for a path of the host. */
static const struct {
    const char *placeholder, *paths;
} path_kinds[] = {
    {"FILE", "files"}, {"JOBS.jsonl", "files"}, {"SRC", "files"},
    {"DEST", "files"}, {"ARG", "files"},        {"DIR", "folders"},
};

/* Placeholders that stand for a row of what `ctrun COMMAND --json` lists. */
static const struct listing {
    const char *placeholder, *command;
    const char *name_key, *meaning_key;
    const char *prefix; /* only names with it count, and they lose it */
} listings[] = {
    {"PROFILE", "profile ls", "name", "description", ""},
    {"SESSION", "session ls", "name", "state", ""},
    {"IMAGE", "image ls", "image", NULL, ""},
    {"DEFINITION", "image ls", "image", NULL, "ctrun/"},
    {"SKILL", "skill ls", "name", "image", ""},
    {"TENANT", "serve token ls", "name", NULL, ""},
    {"ID", "approvals ls", "id", "reason", ""},
};

cJSON *values_ask_ctrun(const strlist *words, const char *last)
{
    scoped(strlist) argv = {0};
    strlist_adopt(&argv, paths_program("../../bin/ctrun"));
    strlist_extend(&argv, words);
    strlist_add(&argv, last);
    error ignored;
    return query_json(argv.items, &ignored);
}

/* A name with a control in it would break the lines, or speak to the terminal. */
void values_offer(const char *candidate, const char *meaning)
{
    autofree char *name = text_printable(candidate), *text = text_printable(meaning);
    if (text_equal(name, candidate))
        printf("%s%s%s\n", name, *text ? "\t" : "", text);
}

static void split(strlist *out, const char *text, const char *separators)
{
    autofree char *copy = xstrdup(text);
    for (char *rest = copy, *word; (word = strsep(&rest, separators));)
        strlist_add(out, word);
}

static void offer_listing(const struct listing *l)
{
    scoped(strlist) words = {0};
    split(&words, l->command, " ");
    owned(cJSON) *rows = values_ask_ctrun(&words, "--json");
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        const char *name = json_string(row, l->name_key);
        if (name && text_starts_with(name, l->prefix))
            values_offer(name + strlen(l->prefix), json_string(row, l->meaning_key));
    }
}

static void offer_languages(void)
{
    autofree char *config = paths_config();
    scoped(strlist) names = {0};
    error ignored;
    language_names(&names, config, &ignored);
    strlist_each (name, &names)
        values_offer(name, NULL);
}

static const char *paths_for(const strlist *kinds)
{
    for (size_t i = 0; i < COUNT(path_kinds); i++)
        if (strlist_has(kinds, path_kinds[i].placeholder))
            return path_kinds[i].paths;
    return "none";
}

void values_begin(const char *placeholder)
{
    scoped(strlist) kinds = {0};
    split(&kinds, placeholder, "|[]:");
    puts(paths_for(&kinds));

    for (size_t i = 0; i < COUNT(listings); i++)
        if (strlist_has(&kinds, listings[i].placeholder))
            offer_listing(&listings[i]);
    if (strlist_has(&kinds, "LANGUAGE"))
        offer_languages();
    strlist_each (word, &kinds)
        if (islower((unsigned char)*word))
            values_offer(word, NULL);
}
