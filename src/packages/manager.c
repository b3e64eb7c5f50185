#include "packages/manager.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/embed.h"
#include "base/text.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
#define PIP_FOLDER "/opt/ctrun-packages"
/* Node looks in each folder above a file, for `import` as well as for `require`. */
#define NPM_FOLDER "/node_modules"

enum { LONGEST_SPEC = 256 };

extern const embedded_file installer_scripts[];

static size_t name_size(const char *text)
{
    return isalnum((unsigned char)*text) ? strspn(text, NAME_CHARACTERS) : 0;
}

static bool is_made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

/* Both tools take such a word for the name of a file. */
static bool is_archive(const char *word)
{
    static const char *const patterns[] = {"*.whl", "*.zip", "*.tar", "*.tar.*", "*.t[gbxl]z"};
    for (size_t i = 0; i < COUNT(patterns); i++)
        if (fnmatch(patterns[i], word, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* As in PEP 503. */
static char *fold(const char *name)
{
    buffer folded = {0};
    while (*name) {
        size_t separators = strspn(name, "._-");
        buffer_printf(&folded, "%c", separators ? '-' : tolower((unsigned char)*name));
        name += separators ? separators : 1;
    }
    return buffer_take_text(&folded);
}

/* A name, and then the extras, versions and markers of PEP 508. */
static char *parse_pip(const char *spec)
{
    size_t size = name_size(spec);
    const char *rest = spec + size + strspn(spec + size, " ");
    autofree char *name = xstrndup(spec, size);
    bool valid = size > 0 && !is_archive(name) && strchr("[(<>=!~;", *rest) &&
                 is_made_of(rest, NAME_CHARACTERS "[](),<>=!~*+; '\"");
    return valid ? fold(name) : NULL;
}

/* NAME or @SCOPE/NAME, and then @ and a range or a tag. */
static char *parse_npm(const char *spec)
{
    const char *name = spec;
    if (*spec == '@' && name_size(spec + 1) > 0 && spec[1 + name_size(spec + 1)] == '/')
        name += name_size(spec + 1) + 2;
    const char *rest = name + name_size(name);
    bool valid = rest > name && (!*rest || (*rest == '@' && rest[1] != '.' &&
                                            is_made_of(rest + 1, NAME_CHARACTERS "^~<>=*|+ ")));
    return valid ? xstrndup(spec, (size_t)(rest - spec)) : NULL;
}

static const package_manager managers[] = {
    {
        .name = "pip",
        .languages = {"python", "shell"},
        .parse = parse_pip,
        .example = "pandas or pandas==2.2",
        .folds_names = true,
        .dialect = &pip_dialect,
        .interpreter = "python3",
        .script_name = "install.py",
        .progress_prefix = "Collecting ",
        .folder = PIP_FOLDER,
        .search_paths = {"PYTHONPATH=" PIP_FOLDER "/site", "PATH=" PIP_FOLDER "/bin"},
    },
    {
        .name = "npm",
        .languages = {"javascript", "typescript"},
        .parse = parse_npm,
        .example = "lodash or lodash@4",
        .dialect = &npm_dialect,
        .interpreter = "sh",
        .script_name = "install.sh",
        .progress_prefix = "added ",
        .folder = NPM_FOLDER,
        .search_paths = {"PATH=" NPM_FOLDER "/.bin"},
    },
};

const package_manager *package_manager_for(const char *language)
{
    for (size_t i = 0; i < COUNT(managers); i++)
        for (const char *const *name = managers[i].languages; *name; name++)
            if (text_equal(*name, language))
                return &managers[i];
    return NULL;
}

bytes package_manager_script(const package_manager *m)
{
    return embedded_find(installer_scripts, m->script_name)->content;
}

char *package_name(const package_manager *m, const char *spec, error *err)
{
    char *name = strlen(spec) <= LONGEST_SPEC && !is_archive(spec) ? m->parse(spec) : NULL;
    if (!name)
        fail(err, ERROR_PACKAGES,
             "\"%.100s\" is not a package for %s; write one like %s, with no option, URL or path",
             spec, m->name, m->example);
    return name;
}

bool package_is_listed(const package_manager *m, const strlist *patterns, const char *name)
{
    strlist_each (pattern, patterns) {
        autofree char *canonical = m->folds_names ? fold(pattern) : xstrdup(pattern);
        if (fnmatch(canonical, name, 0) == 0)
            return true;
    }
    return false;
}
