#include "skill/manifest.h"

#include "base/text.h"
#include "profile/schema.h"
#include "skill/json_schema.h"
#include "skill/registry.h"
#include "skill/verbatim.h"

typedef struct {
    char *name, *description, *origin, *entry, *input;
    strlist hosts;
} manifest;

static const char *language_of(const char *entry)
{
    static const char *const languages[][2] = {
        {".py", "python"}, {".js", "javascript"}, {".mjs", "javascript"}, {".cjs", "javascript"}};
    for (size_t i = 0; i < COUNT(languages); i++)
        if (text_ends_with(entry, languages[i][0]))
            return languages[i][1];
    return NULL;
}

static bool check_entry(const char *entry, error *err)
{
    return language_of(entry) ||
           fail(err, ERROR_SKILL, "a skill is a Python or Node script: .py, .js, .mjs or .cjs");
}

#define KEY(member, type) .key = #member, .kind = (type), .offset = offsetof(manifest, member)
static const field manifest_fields[] = {
    {KEY(name, FIELD_TEXT), .required = true, .check = registry_check_name},
    {KEY(description, FIELD_TEXT), .required = true},
    {KEY(origin, FIELD_TEXT), .required = true},
    {KEY(entry, FIELD_TEXT), .required = true, .check = check_entry},
    {KEY(input, FIELD_TEXT), .required = true},
    {KEY(hosts, FIELD_LIST)},
    {0},
};
static const schema manifest_schema = {manifest_fields, sizeof(manifest), NULL};

static void manifest_free(manifest *m)
{
    schema_free(m, &manifest_schema);
}

static bool parse(manifest *out, const snapshot *s, error *err)
{
    static const char *const names[] = {"skill.yaml", "skill.yml", "skill.json"};
    const snapshot_file *found = NULL;
    for (size_t i = 0; i < COUNT(names); i++) {
        const snapshot_file *file = snapshot_find(s, names[i]);
        if (file && found)
            return fail(err, ERROR_SKILL, "there are both %s and %s; keep one", found->path,
                        file->path);
        found = file ? file : found;
    }
    if (!found)
        return fail(err, ERROR_SKILL,
                    "there is no skill.yaml; write one with name, description, origin, entry and "
                    "input");

    scoped(document) d = {0};
    return document_parse(&d, found->path, buffer_bytes(&found->content), ERROR_SKILL, err) &&
           schema_bind(out, &manifest_schema, &d.root, &(binding){&d, AUTHOR_USER, NULL}, err);
}

static const snapshot_file *find_named(const snapshot *s, const char *key, const char *path,
                                       error *err)
{
    const snapshot_file *file = snapshot_find(s, path + (text_starts_with(path, "./") ? 2 : 0));
    if (!file)
        fail(err, ERROR_SKILL, "the %s \"%.200s\" is not a file of the folder", key, path);
    return file;
}

static bool check_input(const cJSON *rules, error *err)
{
    return json_schema_check(rules, err) &&
           (text_equal(json_string(rules, "type"), "object") ||
            fail(err, ERROR_SKILL, "a skill's input is an object; add \"type\": \"object\""));
}

static cJSON *read_input(const snapshot_file *file, error *err)
{
    if (file->content.size > DOCUMENT_MOST_BYTES) {
        fail(err, ERROR_SKILL, "%s is larger than %s", file->path,
             format_size(DOCUMENT_MOST_BYTES).text);
        return NULL;
    }
    owned(cJSON) *rules = verbatim_parse(buffer_bytes(&file->content), err);
    if (rules && check_input(rules, err))
        return take(rules);
    err->code = ERROR_SKILL;
    fail_context(err, "%s", file->path);
    return NULL;
}

cJSON *manifest_read(const snapshot *s, error *err)
{
    scoped(manifest) m = {0};
    if (!parse(&m, s, err))
        return NULL;
    const snapshot_file *entry = find_named(s, "entry", m.entry, err);
    const snapshot_file *input = entry ? find_named(s, "input", m.input, err) : NULL;
    cJSON *rules = input ? read_input(input, err) : NULL;
    if (!rules)
        return NULL;

    cJSON *record = schema_to_json(&m, &manifest_schema, false);
    json_set_text(record, "entry", entry->path);
    json_set_text(record, "language", language_of(entry->path));
    json_set(record, "input", rules);
    return record;
}
