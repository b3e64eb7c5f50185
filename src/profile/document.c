#include "profile/document.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <yaml.h>

#include "base/file.h"
#include "base/text.h"

#define QUOTE_STARS "write a value that starts with * in quotes; YAML aliases are not supported"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; /* the one being looked at */
    bytes text;
    const document *document;
} reader;

static void reader_free(reader *r)
{
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
}

static void node_free(node *n)
{
    for (size_t i = 0; i < n->count; i++)
        node_free(&n->children[i]);
    free(n->children);
    free(n->key);
    free(n->text);
}

void document_free(document *d)
{
    node_free(&d->root);
    free(d->name);
    *d = (document){0};
}

const node *node_get(const node *map, const char *key)
{
    if (map && map->kind == NODE_MAP)
        node_each(entry, map) if (strcasecmp(entry->key, key) == 0) return entry;
    return NULL;
}

bool document_blame(const document *d, const node *at, error *err)
{
    err->code = d->code;
    return fail_context(err, "%s:%zu", d->name, at->line);
}

PRINTF(3, 4) static bool refuse(const reader *r, error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return document_blame(r->document, &(node){.line = r->event.start_mark.line + 1}, err);
}

/* libyaml's words do not help with characters that cannot be seen, or that came along in a paste.
 */
static const char *remedy_for(bytes text)
{
    static const char *const strays[][2] = {
        {"```", "remove the Markdown fence"},
        {"\t", "the file has tabs, so check that it is indented with spaces"},
        {"\u00a0", "the file has no-break spaces, so replace them with plain ones"},
    };
    for (size_t i = 0; i < COUNT(strays); i++)
        if (memmem(text.data, text.size, strays[i][0], strlen(strays[i][0])))
            return strays[i][1];
    return "check the indentation, brackets and quotes";
}

static bool refuse_syntax(reader *r, error *err)
{
    const yaml_parser_t *parser = &r->parser;
    if (parser->error == YAML_READER_ERROR) {
        r->event.start_mark.line = 0;
        for (size_t i = 0; i < parser->problem_offset && i < r->text.size; i++)
            r->event.start_mark.line += r->text.data[i] == '\n';
        return refuse(r, err, "%s; save the file as UTF-8 text", parser->problem);
    }

    r->event.start_mark = parser->problem_mark;
    if (text_equal(parser->context, "while scanning an alias"))
        return refuse(r, err, QUOTE_STARS);
    const char *remedy = remedy_for(r->text);
    if (!parser->context)
        return refuse(r, err, "not YAML: %s; %s", parser->problem, remedy);
    return refuse(r, err, "not YAML: %s %s from line %zu; %s", parser->problem, parser->context,
                  parser->context_mark.line + 1, remedy);
}

static bool advance(reader *r, error *err)
{
    yaml_event_delete(&r->event);
    return yaml_parser_parse(&r->parser, &r->event) || refuse_syntax(r, err);
}

static bool has_tag(const yaml_event_t *e)
{
    return (e->type == YAML_SCALAR_EVENT && e->data.scalar.tag) ||
           (e->type == YAML_SEQUENCE_START_EVENT && e->data.sequence_start.tag) ||
           (e->type == YAML_MAPPING_START_EVENT && e->data.mapping_start.tag);
}

static bool spells_null(const char *text)
{
    return !*text || text_equal(text, "~") || strcasecmp(text, "null") == 0;
}

static bool read_scalar(node *out, const reader *r, error *err)
{
    const char *text = (const char *)r->event.data.scalar.value;
    if (strlen(text) != r->event.data.scalar.length)
        return refuse(r, err, "a value cannot hold a NUL character; remove it");

    if (r->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE || !spells_null(text)) {
        out->kind = NODE_TEXT;
        out->text = xstrdup(text);
    }
    return true;
}

static bool read_node(node *out, reader *r, unsigned depth, error *err);

/* Reads the key of `entry`, the last child of `map`. */
static bool read_key(node *entry, const node *map, reader *r, unsigned depth, error *err)
{
    if (!read_node(entry, r, depth, err))
        return false;
    if (entry->kind != NODE_TEXT)
        return refuse(r, err, "a key must be a name; write a value that has braces in quotes");
    entry->key = take(entry->text);
    entry->kind = NODE_EMPTY;

    for (const node *earlier = map->children; earlier < entry; earlier++)
        if (text_equal(earlier->key, entry->key))
            return refuse(r, err, "duplicate key \"%.60s\", first on line %zu; keep one of them",
                          entry->key, earlier->line);
    return advance(r, err);
}

static bool read_children(node *out, reader *r, unsigned depth, error *err)
{
    if (depth > DOCUMENT_MOST_DEPTH)
        return refuse(r, err, "nested more than %d deep; flatten it", DOCUMENT_MOST_DEPTH);

    while (advance(r, err)) {
        if (r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT)
            return true;
        if (out->count == DOCUMENT_MOST_ENTRIES)
            return refuse(r, err, "more than %d entries; use fewer", DOCUMENT_MOST_ENTRIES);

        /* The capacity doubles whenever the count reaches a power of two. */
        if ((out->count & (out->count - 1)) == 0)
            out->children = xreallocarray(out->children, 2 * out->count + 1, sizeof(node));
        node *child = &out->children[out->count++];
        *child = (node){.line = r->event.start_mark.line + 1};
        if (out->kind == NODE_MAP && !read_key(child, out, r, depth, err))
            return false;
        if (!read_node(child, r, depth, err))
            return false;
    }
    return false;
}

static bool read_node(node *out, reader *r, unsigned depth, error *err)
{
    if (r->event.type == YAML_ALIAS_EVENT)
        return refuse(r, err, QUOTE_STARS);
    if (has_tag(&r->event))
        return refuse(r, err,
                      "write a value that starts with ! in quotes; YAML tags are not supported");
    if (r->event.type == YAML_SCALAR_EVENT)
        return read_scalar(out, r, err);

    out->kind = r->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    return read_children(out, r, depth + 1, err);
}

/* Empty documents, such as a closing `---` makes, say nothing and are passed over. */
static bool read_stream(node *root, reader *r, error *err)
{
    while (advance(r, err)) {
        if (r->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(r, err))
            return false;
        if (r->event.type == YAML_SCALAR_EVENT && r->event.data.scalar.length == 0)
            continue;
        if (root->kind != NODE_EMPTY)
            return refuse(r, err, "a second document starts here; remove the --- above it");
        root->line = r->event.start_mark.line + 1;
        if (!read_node(root, r, 0, err))
            return false;
    }
    return false;
}

bool document_parse(document *out, const char *name, bytes text, error_code code, error *err)
{
    *out = (document){.name = xstrdup(name), .code = code, .root.line = 1};
    if (text.size > DOCUMENT_MOST_BYTES)
        return fail(err, code, "%s is larger than %d bytes; shorten it", name, DOCUMENT_MOST_BYTES);

    scoped(reader) r = {.text = text, .document = out};
    if (!yaml_parser_initialize(&r.parser))
        abort();
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)(text.data ? text.data : ""),
                                 text.size);
    return read_stream(&out->root, &r, err);
}

bool document_read(document *out, const char *path, error_code code, error *err)
{
    *out = (document){0};
    /* A pipe would block the broker, and could not be read again for the next run. */
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail(err, code, "cannot read %s: %s; check the path and its permissions", path,
                    strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(err, code, "%s is not a regular file; name a YAML file", path);

    scoped(buffer) text = {0};
    if (!file_read_fd(&text, fd, path, DOCUMENT_MOST_BYTES, err)) {
        err->code = code;
        return false;
    }
    return document_parse(out, path, buffer_bytes(&text), code, err);
}

bool document_is_extension(const char *text)
{
    return strcasecmp(text, ".yaml") == 0 || strcasecmp(text, ".yml") == 0;
}

static bool find(char **path_out, const char *folder, const char *stem,
                 int (*compare)(const char *, const char *, size_t), error_code code, error *err)
{
    scoped(strlist) names = {0};
    if (!folder_list(&names, AT_FDCWD, folder) && errno != ENOENT && errno != ENOTDIR)
        return fail_errno(err, code, "cannot look for %s/%s.yaml", folder, stem);
    strlist_sort(&names);

    autofree char *found = NULL;
    strlist_each (name, &names) {
        if (compare(name, stem, strlen(stem)) != 0 || !document_is_extension(name + strlen(stem)))
            continue;
        autofree char *path = xformat("%s/%s", folder, name);
        if (found)
            return fail(err, code, "there are both %s and %s; keep one of them", found, path);
        found = take(path);
    }
    *path_out = take(found);
    return true;
}

bool document_find(char **path_out, const char *folder, const char *stem, error_code code,
                   error *err)
{
    return find(path_out, folder, stem, strncasecmp, code, err);
}

bool document_find_exactly(char **path_out, const char *folder, const char *stem, error_code code,
                           error *err)
{
    return find(path_out, folder, stem, strncmp, code, err);
}

document *document_parse_embedded(const embedded_file *table, error_code code)
{
    size_t count = 0;
    while (table[count].name)
        count++;

    document *documents = xcalloc(count + 1, sizeof *documents);
    for (size_t i = 0; i < count; i++) {
        error err;
        if (!document_parse(&documents[i], table[i].name, table[i].content, code, &err)) {
            error_report(&err);
            abort();
        }
    }
    return documents;
}

static int add_scalar(yaml_document_t *yaml, const char *text)
{
    return yaml_document_add_scalar(yaml, NULL, (const yaml_char_t *)text, -1,
                                    spells_null(text) ? YAML_SINGLE_QUOTED_SCALAR_STYLE
                                                      : YAML_ANY_SCALAR_STYLE);
}

static int add_value(yaml_document_t *yaml, const cJSON *value)
{
    const cJSON *child;
    if (cJSON_IsObject(value)) {
        int map = yaml_document_add_mapping(yaml, NULL, YAML_BLOCK_MAPPING_STYLE);
        cJSON_ArrayForEach (child, value) {
            int key = add_scalar(yaml, child->string);
            yaml_document_append_mapping_pair(yaml, map, key, add_value(yaml, child));
        }
        return map;
    }
    if (cJSON_IsArray(value)) {
        int list = yaml_document_add_sequence(
            yaml, NULL,
            cJSON_IsObject(value->child) ? YAML_BLOCK_SEQUENCE_STYLE : YAML_FLOW_SEQUENCE_STYLE);
        cJSON_ArrayForEach (child, value)
            yaml_document_append_sequence_item(yaml, list, add_value(yaml, child));
        return list;
    }
    autofree char *text = cJSON_IsString(value) ? xstrdup(value->valuestring) : json_format(value);
    return add_scalar(yaml, text);
}

static int append_output(void *out, unsigned char *data, size_t size)
{
    buffer_append(out, data, size);
    return 1;
}

char *document_format(const cJSON *value)
{
    yaml_document_t yaml;
    yaml_emitter_t emitter;
    if (!yaml_document_initialize(&yaml, NULL, NULL, NULL, 1, 1) ||
        !yaml_emitter_initialize(&emitter))
        abort();
    add_value(&yaml, value);

    buffer out = {0};
    yaml_emitter_set_output(&emitter, append_output, &out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, 100);
    yaml_emitter_dump(&emitter, &yaml);
    yaml_emitter_delete(&emitter);
    return buffer_take_text(&out);
}
