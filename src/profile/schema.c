#include "profile/schema.h"

#include <string.h>

#include "base/spelling.h"
#include "base/text.h"

/* One map being read into one struct. */
typedef struct {
    void *record;
    const schema *schema;
    const binding *binding;
    const node *seen[SCHEMA_MOST_FIELDS];
} binder;

void origins_set(origins *o, size_t row, author by, const char *place)
{
    free(o->of[row].place);
    o->of[row] = (struct origin){by, xstrdup(place)};
}

void origins_free(origins *o)
{
    for (size_t row = 0; row < COUNT(o->of); row++)
        origins_set(o, row, AUTHOR_NOBODY, NULL);
}

const field *schema_find(const schema *s, const char *key)
{
    for (const field *f = s->fields; f->key; f++)
        if (strcasecmp(f->key, key) == 0)
            return f;
    return NULL;
}

/* What follows `group` and a dot in the key of `f`, or NULL. Every key is in the group "". */
static const char *key_within(const field *f, const char *group)
{
    size_t size = strlen(group);
    if (size == 0)
        return f->key;
    return strncasecmp(f->key, group, size) == 0 && f->key[size] == '.' ? f->key + size + 1 : NULL;
}

static bool is_group(const schema *s, const char *key)
{
    for (const field *f = s->fields; *key && f->key; f++)
        if (key_within(f, key))
            return true;
    return false;
}

static bool refuse_key(const schema *s, const char *group, const char *key, error *err)
{
    fail(err, ERROR_USAGE, "unknown key \"%.60s\"%s%s", key, *group ? " under " : "", group);

    scoped(strlist) siblings = {0};
    for (const field *f = s->fields; f->key; f++) {
        const char *rest = key_within(f, group);
        autofree char *sibling = rest ? xstrndup(rest, strcspn(rest, ".")) : NULL;
        if (sibling && !strlist_has(&siblings, sibling))
            strlist_add(&siblings, sibling);
    }

    /* A real key in the wrong place is most often a slip of indentation. */
    for (const field *f = s->fields; f->key; f++) {
        const char *dot = strrchr(f->key, '.');
        if (dot && strcasecmp(dot + 1, key) == 0)
            return fail(err, ERROR_USAGE, "%s; indent it under %.*s", err->message,
                        (int)(dot - f->key), f->key);
    }
    if (*group && (schema_find(s, key) || is_group(s, key)))
        return fail(err, ERROR_USAGE, "%s; move it out of %s", err->message, group);
    return fail_suggesting(err, key, &siblings);
}

static bool blame(const binder *b, const char *key, const node *at, error *err)
{
    if (*key)
        fail_context(err, "%s", key);
    return document_blame(b->binding->document, at, err);
}

static bool expect(const binder *b, const char *key, const node *n, node_kind kind, error *err)
{
    static const char *const wanted[] = {
        [NODE_TEXT] = "a single value",
        [NODE_LIST] = "a list, like [a, b] or []",
        [NODE_MAP] = "keys and values, like \"key: value\"",
    };
    static const char *const found[] = {
        [NODE_EMPTY] = "nothing",
        [NODE_TEXT] = "a single value",
        [NODE_LIST] = "a list",
        [NODE_MAP] = "keys and values",
    };
    if (n->kind == kind)
        return true;
    fail(err, ERROR_USAGE, "found %s; write %s", found[n->kind], wanted[kind]);
    return blame(b, key, n, err);
}

static bool bind_text(const binder *b, const field *f, const node *n, error *err)
{
    field row = *f;
    if (b->binding->author != AUTHOR_USER)
        row.check = NULL;
    return expect(b, f->key, n, NODE_TEXT, err) &&
           (field_set(b->record, &row, n->text, err) || blame(b, f->key, n, err));
}

static bool bind_variable(const binder *b, const field *f, const node *n, error *err)
{
    if (!check_variable_name(n->key, err))
        return blame(b, f->key, n, err);
    autofree char *key = xformat("%s.%.60s", f->key, n->key);
    if (!expect(b, key, n, NODE_TEXT, err))
        return false;
    strlist_set(field_in(b->record, f), n->key, n->text);
    return true;
}

static bool bind_record(const binder *b, const field *f, const node *n, error *err)
{
    autofree void *entry = xcalloc(1, f->records->size);
    binding inner = {b->binding->document, b->binding->author, NULL};
    bool bound =
        expect(b, f->key, n, NODE_MAP, err) && schema_bind(entry, f->records, n, &inner, err);
    if (bound && f->records->complete)
        f->records->complete(entry);
    if (bound)
        field_add_record(b->record, f, entry);
    schema_free(entry, f->records);
    return bound;
}

static bool bind_value(const binder *b, const field *f, const node *n, error *err)
{
    bool (*bind_item)(const binder *, const field *, const node *, error *) =
        f->kind == FIELD_LIST      ? bind_text
        : f->kind == FIELD_ENV     ? bind_variable
        : f->kind == FIELD_RECORDS ? bind_record
                                   : NULL;
    if (!bind_item)
        return bind_text(b, f, n, err);
    if (!expect(b, f->key, n, f->kind == FIELD_ENV ? NODE_MAP : NODE_LIST, err))
        return false;

    if (f->kind != FIELD_ENV && !f->adds)
        field_clear(b->record, f);
    node_each(item, n) if (!bind_item(b, f, item, err)) return false;
    return true;
}

static bool bind_field(binder *b, const field *f, const node *n, error *err)
{
    const binding *from = b->binding;
    size_t row = (size_t)(f - b->schema->fields);
    if (b->seen[row]) {
        fail(err, ERROR_USAGE, "duplicate key \"%s\", first on line %zu; keep one of them", f->key,
             b->seen[row]->line);
        return blame(b, "", n, err);
    }
    b->seen[row] = n;

    if (from->origins) {
        autofree char *place =
            from->author == AUTHOR_USER ? xformat("%s:%zu", from->document->name, n->line) : NULL;
        origins_set(from->origins, row, from->author, place);
    }
    return bind_value(b, f, n, err);
}

static bool bind_group(binder *b, const char *group, const node *map, error *err)
{
    if (!expect(b, group, map, NODE_MAP, err))
        return false;

    node_each(entry, map)
    {
        char key[128];
        snprintf(key, sizeof key, "%s%s%s", group, *group ? "." : "", entry->key);
        const field *f = schema_find(b->schema, key);
        if (!f && !is_group(b->schema, key)) {
            refuse_key(b->schema, group, entry->key, err);
            return blame(b, "", entry, err);
        }
        if (!(f ? bind_field(b, f, entry, err) : bind_group(b, key, entry, err)))
            return false;
    }
    return true;
}

static bool check_presence(const binder *b, error *err)
{
    scoped(strlist) alternatives = {0};
    size_t chosen = 0;
    for (const field *f = b->schema->fields; f->key; f++) {
        bool given = b->seen[f - b->schema->fields] != NULL;
        if (f->required && !given)
            return fail(err, ERROR_USAGE, "the key \"%s\" is missing; add it", f->key);
        if (f->alternative) {
            strlist_add(&alternatives, f->key);
            chosen += given;
        }
    }
    if (alternatives.count == 0 || chosen == 1)
        return true;
    autofree char *keys = strlist_join(&alternatives, " or ");
    return fail(err, ERROR_USAGE, "%s; give either %s",
                chosen ? "two keys exclude each other" : "a key is missing", keys);
}

bool schema_bind(void *record, const schema *s, const node *map, const binding *from, error *err)
{
    binder b = {.record = record, .schema = s, .binding = from};
    return bind_group(&b, "", map, err) && (check_presence(&b, err) || blame(&b, "", map, err));
}

void schema_free(void *record, const schema *s)
{
    for (const field *f = s->fields; f->key; f++)
        field_clear(record, f);
}

bool schema_equal(const void *a, const void *b, const schema *s)
{
    for (const field *f = s->fields; f->key; f++) {
        const void *x = field_in(a, f), *y = field_in(b, f);
        if (f->kind == FIELD_TEXT ? !text_equal(*(char *const *)x, *(char *const *)y)
                                  : *(const unsigned *)x != *(const unsigned *)y)
            return false;
    }
    return true;
}

static void json_set_path(cJSON *object, const char *path, cJSON *value)
{
    for (const char *dot; (dot = strchr(path, '.')) != NULL; path = dot + 1) {
        autofree char *group = xstrndup(path, (size_t)(dot - path));
        cJSON *inner = json_get(object, group);
        object = inner ? inner : cJSON_AddObjectToObject(object, group);
    }
    json_set(object, path, value);
}

cJSON *schema_to_json(const void *record, const schema *s, bool as_written)
{
    cJSON *object = cJSON_CreateObject();
    for (const field *f = s->fields; f->key; f++) {
        cJSON *value = field_to_json(record, f, as_written);
        if (value)
            json_set_path(object, f->key, value);
    }
    return object;
}
