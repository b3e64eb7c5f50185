#include "agent/dialect.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

const dialect *const dialects[] = {&dialect_openai, &dialect_anthropic, NULL};

const dialect *dialect_find(const char *name, error *err)
{
    scoped(strlist) names = {0};
    for (const dialect *const *d = dialects; *d; d++) {
        if (!name || strcasecmp(name, (*d)->name) == 0)
            return *d;
        strlist_add(&names, (*d)->name);
    }
    autofree char *choices = strlist_join(&names, " or ");
    fail(err, ERROR_USAGE, "unknown API \"%s\"; --api takes %s", name, choices);
    return NULL;
}

cJSON *dialect_add(cJSON *array, const char *key, const char *value)
{
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, key, value);
    cJSON_AddItemToArray(array, object);
    return object;
}

void dialect_describe_tool(cJSON *out, const cJSON *tool, const char *schema_key)
{
    json_set_text(out, "name", json_string(tool, "name"));
    json_set_text(out, "description", json_string(tool, "description"));
    json_set(out, schema_key, cJSON_Duplicate(json_get(tool, "inputSchema"), true));
}

void dialect_read_text(cJSON *message, const cJSON *content)
{
    scoped(buffer) text = {0};
    if (cJSON_IsString(content))
        buffer_append_text(&text, content->valuestring);
    const cJSON *block;
    cJSON_ArrayForEach (block, content)
        if (text_equal(json_string(block, "type"), "text") && json_string(block, "text"))
            buffer_append_text(&text, json_string(block, "text"));
    /* An endpoint may write blank text before a call, and refuse to read it back. */
    bool is_blank = strspn(buffer_text(&text), " \t\r\n") == text.size;
    json_set_text(message, "text", is_blank ? "" : buffer_text(&text));
}
