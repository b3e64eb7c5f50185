/* .npmrc and the npm_config_ variables. A project's own .npmrc is as unreviewed as its code, and is
 * not read. */
#include <string.h>

#include "base/text.h"
#include "packages/dialect.h"

static const setting settings[] = {
    {"registry", SETTING_URLS, {"npm_config_registry", "NPM_CONFIG_REGISTRY"}},
    {"@*:registry", SETTING_URLS, {0}},
    {"before", SETTING_CHOICE, {"npm_config_before", "NPM_CONFIG_BEFORE"}},
    {"legacy-peer-deps", SETTING_CHOICE, {0}},
    {"strict-ssl", SETTING_PLAIN, {"npm_config_strict_ssl", "NPM_CONFIG_STRICT_SSL"}},
    {"//*:username", SETTING_PLAIN, {0}},
    {"//*:_*", SETTING_SECRET, {0}},
    {"//*:certfile", SETTING_FILE, {0}},
    {"//*:keyfile", SETTING_FILE, {0}},
    {"cafile", SETTING_FILE, {"npm_config_cafile", "NPM_CONFIG_CAFILE"}},
    {0},
};

/* Takes off quotes, and fills in each ${NAME}. */
static char *read_value(const char *text, size_t size, const environment *env)
{
    autofree char *trimmed = config_trim(text, size);
    char *at = trimmed;
    size = strlen(at);
    if (size > 1 && strchr("\"'", *at) && at[size - 1] == *at) {
        at[size - 1] = '\0';
        at++;
    } else {
        at[strcspn(at, "#;")] = '\0';
    }

    buffer value = {0};
    for (char *open, *close; (open = strstr(at, "${")) && (close = strchr(open, '}'));
         at = close + 1) {
        scoped(strlist) names = {0}, found = {0};
        strlist_adopt(&names, xstrndup(open + 2, strcspn(open + 2, "?}")));
        env->fetch(env->context, &found, &names);
        const char *filling = strlist_get(&found, names.items[0]);
        buffer_printf(&value, "%.*s%s", (int)(open - at), at, filling ? filling : "");
    }
    buffer_append_text(&value, at);
    return buffer_take_text(&value);
}

static bool read_file(strlist *out, const char *path, const environment *env, error *err)
{
    scoped(strlist) lines = {0};
    if (!config_lines(&lines, path, err))
        return false;
    strlist_each (line, &lines) {
        const char *equals = strchr(line, '=');
        if (!equals || strchr("#;", line[strspn(line, " \t")]))
            continue;
        autofree char *key = read_value(line, (size_t)(equals - line), env);
        autofree char *value = read_value(equals + 1, strlen(equals + 1), env);
        strlist_set(out, key, value);
    }
    return true;
}

static bool read_files(strlist *out, const strlist *variables, const environment *env, error *err)
{
    const char *lower = strlist_get(variables, "npm_config_userconfig"),
               *upper = strlist_get(variables, "NPM_CONFIG_USERCONFIG");
    autofree char *own = config_expand_home(lower ? lower : upper ? upper : "~/.npmrc", variables);
    const char *const paths[] = {"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", own};
    for (size_t i = 0; i < COUNT(paths); i++)
        if (!read_file(out, paths[i], env, err))
            return false;
    return true;
}

const index_dialect npm_dialect = {
    .heading = "",
    .settings = settings,
    .index_key = "registry",
    .public_index = "https://registry.npmjs.org/",
    .public_host = "registry.npmjs.org:443",
    .extra_authorities = "NODE_EXTRA_CA_CERTS",
    .file_variables = {"npm_config_userconfig", "NPM_CONFIG_USERCONFIG"},
    .read_files = read_files,
};
