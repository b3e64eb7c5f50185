#include "profile/language.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "profile/internal.h"
#include "profile/java.h"

#define DEFAULT_LANGUAGE "python"

extern const embedded_file shipped_languages[], boot_scripts[];
static document *shipped;

static bool check_extension(const char *extension, error *err)
{
    return (*extension == '.' && !strpbrk(extension + 1, "./* ")) ||
           fail(err, ERROR_USAGE, "\"%.60s\" is not an extension; write it like .py", extension);
}

static bool check_file_name(const char *name, error *err)
{
    return (*basename(name) && *name != '.' && *name != '-') ||
           fail(err, ERROR_USAGE, "\"%.60s\" is not a file's name; write it like main.py", name);
}

static bool check_script(const char *name, error *err)
{
    if (embedded_find(boot_scripts, name))
        return true;
    scoped(strlist) names = {0};
    for (const embedded_file *script = boot_scripts; script->name; script++)
        strlist_add(&names, script->name);
    fail(err, ERROR_USAGE, "there is no boot script \"%.60s\"", name);
    return fail_suggesting(err, name, &names);
}

#define KEY_AT(name, type, member) \
    .key = (name), .kind = (type), .offset = offsetof(language, member)
#define KEY(member, type) KEY_AT(#member, type, member)
static const field own_fields[] = {
    {KEY(aliases, FIELD_LIST)},
    {KEY(extensions, FIELD_LIST), .check = check_extension},
    {KEY(interpreters, FIELD_LIST)},
    {KEY(images, FIELD_LIST), .check = check_image},
    {KEY(file, FIELD_TEXT), .check = check_file_name},
    {KEY(compile, FIELD_LIST)},
    {KEY(run, FIELD_LIST)},
    {KEY(sample, FIELD_TEXT)},
    {KEY(env, FIELD_ENV)},
    {KEY(boot.command, FIELD_LIST)},
    {KEY_AT("boot.script", FIELD_LIST, boot.script_names), .check = check_script},
    {KEY(boot.forks, FIELD_BOOL)},
    {KEY(boot.repl, FIELD_BOOL)},
    {KEY(boot.unless_env, FIELD_LIST)},
};

/* The rows above, and a profile's `limits`. */
static field language_fields[SCHEMA_MOST_FIELDS];
static const schema language_schema = {language_fields, sizeof(language), NULL};

static void prepare(void)
{
    shipped = document_parse_embedded(shipped_languages, ERROR_LANGUAGE);
    field *next = mempcpy(language_fields, own_fields, sizeof own_fields);
    for (const field *f = profile_schema.fields; f->key; f++) {
        if (text_starts_with(f->key, "limits.")) {
            *next = *f;
            next++->offset = f->offset - offsetof(profile, limits) + offsetof(language, limits);
        }
    }
}

void language_free(language *lang)
{
    schema_free(lang, &language_schema);
    free(lang->name);
    free(lang->sample_file);
    free((char *)lang->boot.script.data);
    *lang = (language){0};
}

/* A shipped table has one row. */
static const document *shipped_table(const char *name)
{
    for (const document *d = shipped; d->name; d++)
        if (node_get(&d->root, name))
            return d;
    return NULL;
}

static void complete_boot(language_boot *boot)
{
    if (!boot->command.count) {
        boot->forks = boot->repl = false;
        return;
    }
    buffer joined = {0};
    strlist_each (name, &boot->script_names) {
        bytes part = embedded_find(boot_scripts, name)->content;
        buffer_append(&joined, part.data, part.size);
    }
    boot->script.size = joined.size;
    boot->script.data = buffer_take_text(&joined);
}

static bool complete(language *lang, error *err)
{
    if (!lang->run.count || !lang->images.count)
        return fail(err, ERROR_LANGUAGE, "%s needs both images and run; add them", lang->name);
    strlist_each (word, &lang->run)
        if (strstr(word, "{build}") && !lang->compile.count)
            return fail(err, ERROR_LANGUAGE, "%s has nothing in {build} to run; add compile",
                        lang->name);
    if (lang->boot.command.count && !lang->boot.script_names.count)
        return fail(err, ERROR_LANGUAGE, "%s has boot.command; add boot.script", lang->name);

    if (!lang->file)
        lang->file = xformat("main%s", lang->extensions.count ? lang->extensions.items[0] : "");
    complete_boot(&lang->boot);
    return true;
}

/* Reads the user's row for `name` on top of the shipped one. One of the two exists. */
static bool load_row(language *out, const document *users, const char *name, error *err)
{
    const document *table = shipped_table(name);
    const node *base = table ? table->root.children : NULL, *changes = node_get(&users->root, name);
    out->name = xstrdup(base ? base->key : name);
    if (base &&
        !schema_bind(out, &language_schema, base, &(binding){table, AUTHOR_SHIPPED, NULL}, err))
        return false;
    if (!changes)
        return complete(out, err);

    /* A booted interpreter stands in for the shipped commands, not for the user's. */
    if (node_get(changes, "run") || node_get(changes, "compile"))
        strlist_free(&out->boot.command);
    out->users_images = node_get(changes, "images") != NULL;
    return schema_bind(out, &language_schema, changes, &(binding){users, AUTHOR_USER, NULL}, err) &&
           (complete(out, err) || document_blame(users, changes, err));
}

static bool check_row(const document *users, const node *row, error *err)
{
    if (node_get(&users->root, row->key) != row) {
        fail(err, ERROR_LANGUAGE, "duplicate language \"%.60s\"; keep one of them", row->key);
        return document_blame(users, row, err);
    }
    scoped(language) lang = {0};
    return load_row(&lang, users, row->key, err);
}

/* Every row is checked, so that a mistake shows at once and not when its language is next used. */
static bool read_users_table(document *out, const char *config_folder, error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);

    autofree char *path = NULL;
    if (config_folder && !document_find(&path, config_folder, "languages", ERROR_LANGUAGE, err))
        return false;
    if (path && !document_read(out, path, ERROR_LANGUAGE, err))
        return false;
    if (out->root.kind != NODE_EMPTY && out->root.kind != NODE_MAP) {
        fail(err, ERROR_LANGUAGE, "not a table of languages; start each row with \"NAME:\"");
        return document_blame(out, &out->root, err);
    }
    node_each(row, &out->root) if (!check_row(out, row, err)) return false;
    return true;
}

static void list_names(strlist *out, const document *users)
{
    for (const document *d = shipped; d->name; d++)
        strlist_add(out, d->root.children->key);
    node_each(row, &users->root) if (!shipped_table(row->key)) strlist_add(out, row->key);
    strlist_sort(out);
}

bool language_names(strlist *out, const char *config_folder, error *err)
{
    scoped(document) users = {0};
    if (!read_users_table(&users, config_folder, err))
        return false;
    list_names(out, &users);
    return true;
}

static bool row_lists(const node *row, const char *key, const char *word)
{
    const node *patterns = node_get(row, key);
    if (patterns)
        node_each(pattern,
                  patterns) if (fnmatch(pattern->text, word, FNM_CASEFOLD) == 0) return true;
    return false;
}

/* The language that has `word` in its list `key`, or NULL. The user's rows come first. */
static const char *find_by(const document *users, const char *key, const char *word)
{
    if (!word)
        return NULL;
    node_each(row, &users->root) if (row_lists(row, key, word)) return row->key;
    for (const document *d = shipped; d->name; d++) {
        const node *row = d->root.children;
        if (row_lists(row, key, word) && !node_get(node_get(&users->root, row->key), key))
            return row->key;
    }
    return NULL;
}

/* The program that a #! line starts, through `env` too, or NULL. The caller frees it. */
static char *interpreter_of(bytes code)
{
    code = text_skip_bom(code);
    while (code.size > 0 && isspace((unsigned char)*code.data))
        code = (bytes){code.data + 1, code.size - 1};
    if (code.size < 2 || memcmp(code.data, "#!", 2) != 0)
        return NULL;
    autofree char *line = xstrndup(code.data + 2, code.size < 256 ? code.size - 2 : 254);
    line[strcspn(line, "\r\n")] = '\0';

    char *rest = line;
    for (const char *word; (word = strsep(&rest, " \t")) != NULL;)
        if (*word && *word != '-' && !strchr(word, '=') && !text_equal(basename(word), "env"))
            return xstrdup(basename(word));
    return NULL;
}

static const char *find_named(const document *users, const char *name, error *err)
{
    bool is_row = node_get(&users->root, name) || shipped_table(name);
    const char *found = is_row ? name : find_by(users, "aliases", name);
    if (!found) {
        scoped(strlist) names = {0};
        list_names(&names, users);
        fail(err, ERROR_LANGUAGE, "unknown language \"%.60s\"", name);
        fail_suggesting(err, name, &names);
    }
    return found;
}

static const char *detect(const document *users, const char *file, bytes code, error *err)
{
    autofree char *interpreter = interpreter_of(code);
    const char *found = find_by(users, "extensions", file ? strrchr(basename(file), '.') : NULL);
    if (!found)
        found =
            file || interpreter ? find_by(users, "interpreters", interpreter) : DEFAULT_LANGUAGE;
    if (!found) {
        scoped(strlist) names = {0};
        list_names(&names, users);
        autofree char *all = strlist_join(&names, ", ");
        fail(err, ERROR_LANGUAGE,
             "cannot tell the language of %.200s from its name or a #! line; name one of: "
             "%s",
             file ? file : "the code", all);
    }
    return found;
}

static char *expand(const char *word, bytes code)
{
    if (!strstr(word, "{name}") && !strstr(word, "{class}"))
        return xstrdup(word);
    scoped(java_names) names = java_names_of(code);
    autofree char *named = text_replace(word, "{name}", names.file);
    return text_replace(named, "{class}", names.main);
}

bool language_select(language *out, const char *config_folder, const char *name, const char *file,
                     bytes code, error *err)
{
    *out = (language){0};
    if (!text_check_signature(code, file ? file : "the code", err))
        return false;
    scoped(document) users = {0};
    if (!read_users_table(&users, config_folder, err))
        return false;

    const char *found = name ? find_named(&users, name, err) : detect(&users, file, code, err);
    if (!found || !load_row(out, &users, found, err)) {
        language_free(out);
        return false;
    }
    autofree char *pattern = out->file;
    out->file = expand(pattern, code);
    out->sample_file = out->sample ? expand(pattern, bytes_of(out->sample)) : NULL;
    return true;
}

void language_expand(strlist *out, const strlist *command, bytes code)
{
    strlist_each (word, command)
        strlist_adopt(out, expand(word, code));
}

/* Among lines that end in LF, a few CRs are data, such as an HTTP request in a here-document. */
static bool saved_with_crlf(bytes code)
{
    size_t lines = 0, crlfs = 0;
    const char *end = code.data + code.size;
    for (const char *at = code.data; (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++) {
        bool is_crlf = at > code.data && at[-1] == '\r';
        if (is_crlf && lines == 0)
            return true;
        lines++;
        crlfs += is_crlf;
    }
    return 2 * crlfs > lines;
}

/* Such a script would be one long comment, and do nothing. In a one-liner, a CR is data. */
static bool saved_with_cr(bytes code)
{
    return !memchr(code.data, '\n', code.size) &&
           (*code.data == '#' || code.data[code.size - 1] == '\r');
}

void language_clean_source(buffer *code)
{
    /* What holds a NUL is not text: a Python zip application, or a script with an archive. */
    if (code->size == 0 || memchr(code->data, '\0', code->size))
        return;
    buffer_consume(code, code->size - text_skip_bom(buffer_bytes(code)).size);
    if (code->size == 0)
        return;

    if (saved_with_cr(buffer_bytes(code)))
        for (char *at = code->data; (at = strchr(at, '\r')) != NULL;)
            *at = '\n';
    if (!saved_with_crlf(buffer_bytes(code)))
        return;

    size_t kept = 0;
    for (size_t i = 0; i < code->size; i++)
        if (code->data[i] != '\r' || (i + 1 < code->size && code->data[i + 1] != '\n'))
            code->data[kept++] = code->data[i];
    buffer_truncate(code, kept);
}
