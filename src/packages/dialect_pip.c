/* pip.conf and the PIP_ variables. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "packages/dialect.h"

static const setting settings[] = {
    {"index-url", SETTING_URLS, {"PIP_INDEX_URL"}},
    {"extra-index-url", SETTING_URLS, {"PIP_EXTRA_INDEX_URL"}},
    {"find-links", SETTING_URLS, {"PIP_FIND_LINKS"}},
    {"no-index", SETTING_CHOICE, {"PIP_NO_INDEX"}},
    {"pre", SETTING_CHOICE, {"PIP_PRE"}},
    {"trusted-host", SETTING_PLAIN, {"PIP_TRUSTED_HOST"}},
    {"timeout", SETTING_PLAIN, {"PIP_TIMEOUT", "PIP_DEFAULT_TIMEOUT"}},
    {"cert", SETTING_FILE, {"PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}},
    {"client-cert", SETTING_FILE, {"PIP_CLIENT_CERT"}},
    {0},
};

/* [install] overrides [global], whichever file each is in. */
typedef struct {
    strlist global, install;
} sections;

static void sections_free(sections *s)
{
    strlist_free(&s->global);
    strlist_free(&s->install);
}

static char *read_key(const char *line, size_t size)
{
    char *key = config_trim(line, size);
    for (char *at = key; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return key;
}

/* An indented line goes on with the value above it. */
static bool read_file(sections *out, const char *path, error *err)
{
    scoped(strlist) lines = {0};
    if (!config_lines(&lines, path, err))
        return false;

    strlist *section = NULL;
    autofree char *key = NULL;
    scoped(buffer) value = {0};
    size_t key_indent = 0;
    strlist_each (raw, &lines) {
        autofree char *line = config_trim(raw, strlen(raw));
        size_t indent = strspn(raw, " \t"), key_size = strcspn(line, "=:");
        if (strchr("#;", *line))
            continue;
        if (key && indent > key_indent) {
            buffer_printf(&value, " %s", line);
        } else if (*line == '[') {
            free(take(key));
            section = text_equal(line, "[global]")    ? &out->global
                      : text_equal(line, "[install]") ? &out->install
                                                      : NULL;
        } else if (line[key_size]) {
            free(key);
            key = read_key(line, key_size);
            key_indent = indent;
            buffer_truncate(&value, 0);
            buffer_append_text(&value, line + key_size + 1);
        }
        if (section && key)
            strlist_set(section, key, buffer_text(&value));
    }
    return true;
}

/* From the weakest to the strongest. */
static void list_files(strlist *out, const strlist *variables)
{
    const char *named = strlist_get(variables, "PIP_CONFIG_FILE"),
               *config_home = strlist_get(variables, "XDG_CONFIG_HOME"),
               *venv = strlist_get(variables, "VIRTUAL_ENV");
    if (text_equal(named, "/dev/null"))
        return;
    strlist_add(out, "/etc/xdg/pip/pip.conf");
    strlist_add(out, "/etc/pip.conf");
    if (!named || access(named, F_OK) < 0) {
        strlist_adopt(out, config_expand_home("~/.pip/pip.conf", variables));
        strlist_adopt(out, config_home ? path_join(config_home, "pip/pip.conf")
                                       : config_expand_home("~/.config/pip/pip.conf", variables));
    }
    if (venv)
        strlist_adopt(out, path_join(venv, "pip.conf"));
    if (named)
        strlist_add(out, named);
}

static bool read_files(strlist *out, const strlist *variables, const environment *env, error *err)
{
    (void)env;
    scoped(strlist) paths = {0};
    scoped(sections) found = {0};
    list_files(&paths, variables);
    strlist_each (path, &paths)
        if (!read_file(&found, path, err))
            return false;
    if (strlist_get(variables, "SSL_CERT_FILE"))
        strlist_set(out, "cert", strlist_get(variables, "SSL_CERT_FILE"));
    strlist_merge(out, &found.global);
    strlist_merge(out, &found.install);
    return true;
}

const index_dialect pip_dialect = {
    .heading = "[install]\n",
    .settings = settings,
    .index_key = "index-url",
    .public_index = "https://pypi.org/simple",
    .public_host = "pypi.org:443",
    .public_file_host = "files.pythonhosted.org:443",
    .file_variables = {"PIP_CONFIG_FILE", "XDG_CONFIG_HOME", "VIRTUAL_ENV", "SSL_CERT_FILE"},
    .read_files = read_files,
};
