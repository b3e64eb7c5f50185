#include "tools/tools.h"

#include <string.h>

#include "base/embed.h"
#include "base/text.h"
#include "skill/json_schema.h"
#include "skill/registry.h"
#include "skill/skill.h"
#include "tools/describe.h"
#include "tools/reply.h"

typedef struct {
    const char *name, *description;
    cJSON *(*perform)(const tool_call *call, error *err);
    /* These name parts of schemas.json. The first `required` arguments must be given. */
    const char *arguments[9], *result;
    size_t required;
    bool needs_session, read_only, describes_offer;
} tool;

static const tool tools[] = {
    {"run_code",
     "Runs a program in an isolated sandbox, in the folder /work, and returns what it prints. "
     "Images that it saves there, as plt.show() does, come back as pictures.",
     tool_run,
     {"code", "language", "repl", "stdin", "files", "packages", "timeout", "profile"},
     "run",
     .required = 1,
     .describes_offer = true},
    {"run_command",
     "Runs a command in the sandbox that run_code describes, in /work and under the same limits.",
     tool_run,
     {"command", "stdin", "files", "packages", "timeout", "language", "profile"},
     "run",
     .required = 1},
    {"read_file",
     "Reads a file of the sandbox: text, an image, or other data as base64. A long file comes a "
     "page at a time.",
     tool_read_file,
     {"path", "offset", "language", "profile"},
     "read",
     .required = 1,
     .needs_session = true,
     .read_only = true},
    {"write_file",
     "Creates or replaces a file of the sandbox, and makes the folders on its path.",
     tool_write_file,
     {"path", "content", "base64", "language", "profile"},
     "write",
     .required = 2,
     .needs_session = true},
    {"list_files",
     "Lists a folder of the sandbox, by default /work.",
     tool_list_files,
     {"path", "recursive", "language", "profile"},
     "list",
     .needs_session = true,
     .read_only = true},
};

extern const embedded_file tool_schemas[];
static cJSON *schemas;

static void parse_schemas(void)
{
    error ignored;
    schemas = json_parse(tool_schemas[0].content, &ignored);
}

static cJSON *copy_schema(const char *kind, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_schemas);
    return cJSON_Duplicate(json_get(json_get(schemas, kind), name), true);
}

static cJSON *input_schema(const tool *t)
{
    cJSON *rules = cJSON_CreateObject();
    json_set_text(rules, "type", "object");
    cJSON *properties = cJSON_AddObjectToObject(rules, "properties");
    for (const char *const *name = t->arguments; *name; name++)
        json_set(properties, *name, copy_schema("arguments", *name));
    if (t->required > 0)
        json_set(rules, "required", cJSON_CreateStringArray(t->arguments, (int)t->required));
    json_set_bool(rules, "additionalProperties", false);
    return rules;
}

/* Shows the model its choices, and hides the arguments that it could do nothing with. */
static void fit_to_offer(cJSON *properties, const offer *o)
{
    bool has_packages = false;
    for (size_t i = 0; i < o->count; i++)
        has_packages |= o->workspaces[i].settings.packages.allow.count > 0;
    json_set_strings(json_get(properties, "language"), "enum", &o->languages);
    json_set_strings(json_get(properties, "profile"), "enum", &o->profiles);
    if (o->profiles.count == 1)
        cJSON_DeleteItemFromObjectCaseSensitive(properties, "profile");
    if (o->repl_languages.count == 0)
        cJSON_DeleteItemFromObjectCaseSensitive(properties, "repl");
    if (!has_packages)
        cJSON_DeleteItemFromObjectCaseSensitive(properties, "packages");
}

static cJSON *add_listing(cJSON *list, const char *name, const char *description, cJSON *input)
{
    cJSON *listing = cJSON_CreateObject();
    json_set_text(listing, "name", name);
    json_set_text(listing, "description", description);
    json_set(listing, "inputSchema", input);
    cJSON_AddItemToArray(list, listing);
    return listing;
}

static void list_tool(cJSON *list, const tool *t, const offer *o)
{
    scoped(buffer) description = {0};
    buffer_append_text(&description, t->description);
    if (t->describes_offer)
        describe_offer(&description, o);
    cJSON *input = input_schema(t);
    fit_to_offer(json_get(input, "properties"), o);

    cJSON *listing = add_listing(list, t->name, buffer_text(&description), input);
    json_set(listing, "outputSchema", copy_schema("results", t->result));
    json_set_bool(cJSON_AddObjectToObject(listing, "annotations"), "readOnlyHint", t->read_only);
}

static cJSON *list_skills(error *err)
{
    owned(cJSON) *records = registry_list(err);
    cJSON *list = records ? cJSON_CreateArray() : NULL;
    const cJSON *record;
    cJSON_ArrayForEach (record, records)
        add_listing(list, json_string(record, "name"), json_string(record, "description"),
                    cJSON_Duplicate(json_get(record, "input"), true));
    return list;
}

static const tool *find(const offer *o, const char *name)
{
    for (const tool *t = tools; t < tools + COUNT(tools); t++)
        if (text_equal(t->name, name) && !(t->needs_session && o->terms->fresh))
            return t;
    return NULL;
}

cJSON *tools_list(const offer *o, error *err)
{
    if (o->terms->skills_only)
        return list_skills(err);
    cJSON *list = cJSON_CreateArray();
    for (const tool *t = tools; t < tools + COUNT(tools); t++)
        if (find(o, t->name))
            list_tool(list, t, o);
    return list;
}

bool tools_has(const offer *o, const char *name, error *err)
{
    if (!o->terms->skills_only)
        return find(o, name) || fail(err, ERROR_NOT_FOUND, "there is no tool \"%.80s\"", name);
    owned(cJSON) *record = registry_read(name, err);
    return record != NULL;
}

void tools_tidy_arguments(const offer *o, cJSON *arguments)
{
    for (cJSON *argument = arguments->child, *next; argument; argument = next) {
        next = argument->next;
        if (cJSON_IsNull(argument) && !o->terms->skills_only)
            cJSON_Delete(cJSON_DetachItemViaPointer(arguments, argument));
    }
}

static cJSON *reply_with_output(const cJSON *output)
{
    autofree char *whole = json_format(output), *text = reply_shorten(whole, 0, REPLY_MOST_TEXT);
    cJSON *structured = text_equal(whole, text) ? cJSON_Duplicate(output, true) : NULL;
    if (structured && !cJSON_IsObject(structured)) {
        cJSON *value = structured;
        structured = cJSON_CreateObject();
        json_set(structured, "result", value);
    }
    return reply_new(text, structured);
}

static cJSON *call_skill(const char *name, const tool_call *call, error *err)
{
    owned(cJSON) *record = registry_read(name, err);
    if (!record)
        return NULL;
    owned(cJSON) *result = skill_run(call->client, record, call->arguments, &call->hooks);
    const cJSON *output = json_get(result, "output");
    return output ? reply_with_output(output) : reply_from_run(result);
}

static cJSON *call_tool(const tool *t, const tool_call *call, error *err)
{
    owned(cJSON) *rules = input_schema(t);
    return json_schema_validate(rules, call->arguments, t->name, err) ? t->perform(call, err)
                                                                      : NULL;
}

cJSON *tools_call(const char *name, const tool_call *call)
{
    error err;
    cJSON *reply = call->offer->terms->skills_only ? call_skill(name, call, &err)
                                                   : call_tool(find(call->offer, name), call, &err);
    return reply ? reply : reply_error(&err);
}
