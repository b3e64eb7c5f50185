#include "mcp/client_config.h"

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"

/* Clients start a server with little more than HOME and PATH, and in a folder of their choosing. */
static const struct {
    const char *name;
    bool may_be_relative;
} variables[] = {
    {"CTRUN_HOME", true},      {"XDG_CONFIG_HOME", false}, {"XDG_STATE_HOME", false},
    {"XDG_CACHE_HOME", false}, {"XDG_RUNTIME_DIR", false}, {"DOCKER_HOST", false},
    {"DOCKER_CONTEXT", false}, {"DOCKER_CONFIG", true},    {"SSL_CERT_FILE", true},
    {"SSL_CERT_DIR", true},
};

static void add_option(strlist *words, const char *name, const char *value)
{
    if (!value)
        return;
    strlist_add(words, name);
    strlist_add(words, value);
}

static void list_words(strlist *words, const offer_terms *terms)
{
    strlist_add(words, "mcp");
    strlist_each (reference, &terms->profiles)
        add_option(words, "--profile", reference);
    strlist_each (folder, &terms->read)
        add_option(words, "--read", folder);
    add_option(words, "--out", terms->out);
    add_option(words, "--session", terms->session);
    if (terms->fresh)
        strlist_add(words, "--fresh");
    if (terms->skills_only)
        strlist_add(words, "--skills-only");
}

static void put_variables(cJSON *env)
{
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *value = getenv(variables[i].name);
        if (!value || !*value)
            continue;
        autofree char *fixed = variables[i].may_be_relative ? path_absolute(value) : xstrdup(value);
        json_set_text(env, variables[i].name, fixed);
    }
}

/* A key is never printed. */
static void mention_keys(const offer *o)
{
    scoped(strlist) keys = {0};
    for (size_t w = 0; w < o->count; w++)
        for (size_t i = 0; i < o->workspaces[w].settings.network.route_count; i++) {
            const char *name = o->workspaces[w].settings.network.routes[i].key_env;
            if (name && !strlist_has(&keys, name))
                strlist_add(&keys, name);
        }
    strlist_each (name, &keys)
        say("a route needs %s; add it to \"env\", or give the route a key_file", name);
}

bool client_config_print(const offer *o, error *err)
{
    autofree char *beside = paths_program("../../bin/ctrun"), *command = realpath(beside, NULL);
    if (!command)
        return fail_errno(err, ERROR_INTERNAL, "ctrun is not installed whole: %s", beside);
    scoped(strlist) words = {0};
    list_words(&words, o->terms);

    owned(cJSON) *block = cJSON_CreateObject();
    cJSON *entry = cJSON_AddObjectToObject(cJSON_AddObjectToObject(block, "mcpServers"), "ctrun");
    json_set_text(entry, "command", command);
    json_set_strings(entry, "args", &words);
    put_variables(cJSON_AddObjectToObject(entry, "env"));
    mention_keys(o);

    autofree char *text = cJSON_Print(block), *spaced = text_replace(text, ":\t", ": ");
    autofree char *indented = text_replace(spaced, "\t", "  ");
    return (puts(indented) >= 0 && fflush(stdout) == 0) ||
           fail_errno(err, ERROR_IO, "cannot write the output");
}
