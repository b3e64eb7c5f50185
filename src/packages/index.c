#include "packages/index.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "packages/dialect.h"

/* Further hosts from which an index serves its files. */
#define HOSTS_VARIABLE "CTRUN_INDEX_HOSTS"

void index_settings_free(index_settings *s)
{
    buffer_free(&s->config);
    strlist_free(&s->files);
    strlist_free(&s->env);
    strlist_free(&s->sources);
    strlist_free(&s->hosts);
    strlist_free(&s->secrets);
}

static void add_names(strlist *out, const char *const *names)
{
    for (; *names; names++)
        strlist_add(out, *names);
}

/* All in one go, since this happens before every run. */
static void fetch_variables(strlist *out, const index_dialect *d, const environment *env)
{
    scoped(strlist) names = {0};
    add_names(&names, (const char *const[]){"HOME", HOSTS_VARIABLE, d->extra_authorities, NULL});
    add_names(&names, d->file_variables);
    for (const setting *row = d->settings; row->pattern; row++)
        add_names(&names, row->variables);
    env->fetch(env->context, out, &names);
}

static void apply_variables(strlist *values, const setting *row, const strlist *variables)
{
    for (; row->pattern; row++) {
        const char *const *name = row->variables;
        while (*name && !strlist_get(variables, *name))
            name++;
        if (*name)
            strlist_set(values, row->pattern, strlist_get(variables, *name));
    }
}

static void split(strlist *out, const char *text, const char *separators)
{
    while (text && *(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);
        strlist_adopt(out, xstrndup(text, size));
        text += size;
    }
}

static bool add_url(index_settings *s, const char *key, const char *url, error *err)
{
    bool secure = text_starts_with(url, "https://");
    if (!secure && !text_starts_with(url, "http://"))
        return fail(err, ERROR_PACKAGES,
                    "your setting %s is not an HTTP URL, and the installer sees no file of yours; "
                    "serve the packages over HTTP",
                    key);

    const char *authority = strstr(url, "//") + 2, *path = authority + strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', (size_t)(path - authority));
    if (at) {
        /* A token may stand alone, in place of a user. */
        const char *colon = memchr(authority, ':', (size_t)(at - authority));
        const char *secret = colon && colon + 1 < at ? colon + 1 : authority;
        strlist_adopt(&s->secrets, xstrndup(secret, (size_t)(at - secret)));
    }
    const char *start = at ? at + 1 : authority;
    autofree char *host = xstrndup(start, (size_t)(path - start));
    bool has_port = strchr(host, ':') && !text_ends_with(host, "]");
    strlist_adopt(&s->hosts, xformat("%s%s", host, has_port ? "" : secure ? ":443" : ":80"));
    strlist_adopt(&s->sources, xformat("%s=%.*s%s", key, (int)(authority - url), url, start));
    return true;
}

/* Returns its path in the installer, which the caller frees. */
static char *add_file(index_settings *s, const char *path, const strlist *variables)
{
    autofree char *name = xformat("%zu.pem", s->files.count);
    autofree char *whole = config_expand_home(path, variables);
    strlist_set(&s->files, name, whole);
    return xformat(INSTALLER_FOLDER "/%s", name);
}

/* pip passes over a folder of packages that is missing or empty. */
static bool offers_nothing(const char *location)
{
    scoped(strlist) names = {0};
    return *location == '/' &&
           (folder_list(&names, AT_FDCWD, location) ? names.count == 0 : errno == ENOENT);
}

static bool add_setting(index_settings *s, setting_kind kind, const char *key, const char *given,
                        const strlist *variables, error *err)
{
    scoped(strlist) words = {0};
    split(&words, given, " \t\r\n");
    for (size_t i = words.count; text_equal(key, "find-links") && i-- > 0;)
        if (offers_nothing(words.items[i]))
            strlist_remove(&words, i);
    if (words.count == 0)
        return true;
    autofree char *joined = strlist_join(&words, " ");
    autofree char *inside = kind == SETTING_FILE ? add_file(s, joined, variables) : NULL;
    buffer_printf(&s->config, "%s = %s\n", key, inside ? inside : joined);

    if (kind == SETTING_SECRET)
        strlist_add(&s->secrets, joined);
    if (kind == SETTING_CHOICE)
        strlist_set(&s->sources, key, joined);
    for (size_t i = 0; kind == SETTING_URLS && i < words.count; i++)
        if (!add_url(s, key, words.items[i], err))
            return false;
    return true;
}

static bool add_settings(index_settings *s, const setting *table, const strlist *values,
                         const strlist *variables, error *err)
{
    strlist_each (assignment, values) {
        autofree char *key = xstrndup(assignment, strcspn(assignment, "="));
        const setting *row = table;
        while (row->pattern && fnmatch(row->pattern, key, 0) != 0)
            row++;
        if (row->pattern &&
            !add_setting(s, row->kind, key, assignment + strlen(key) + 1, variables, err))
            return false;
    }
    return true;
}

bool index_settings_read(index_settings *out, const index_dialect *dialect, const environment *env,
                         error *err)
{
    scoped(strlist) variables = {0}, values = {0};
    fetch_variables(&variables, dialect, env);
    strlist_set(&values, dialect->index_key, dialect->public_index);
    if (!dialect->read_files(&values, &variables, env, err))
        return false;
    apply_variables(&values, dialect->settings, &variables);
    strlist_sort(&values);

    buffer_append_text(&out->config, dialect->heading);
    if (!add_settings(out, dialect->settings, &values, &variables, err))
        return false;
    if (dialect->public_file_host && strlist_has(&out->hosts, dialect->public_host))
        strlist_add(&out->hosts, dialect->public_file_host);
    split(&out->hosts, strlist_get(&variables, HOSTS_VARIABLE), ", ");

    const char *name = dialect->extra_authorities;
    const char *bundle = name ? strlist_get(&variables, name) : NULL;
    autofree char *inside = bundle ? add_file(out, bundle, &variables) : NULL;
    if (inside)
        strlist_set(&out->env, name, inside);
    return true;
}

bool index_host_is_public(const index_dialect *dialect, const char *host)
{
    return text_equal(host, dialect->public_host) || text_equal(host, dialect->public_file_host);
}

char *index_settings_mask(const index_settings *s, const char *text)
{
    char *masked = xstrdup(text);
    strlist_each (secret, &s->secrets) {
        autofree char *before = masked;
        masked = *secret ? text_replace(before, secret, "****") : take(before);
    }
    return masked;
}
