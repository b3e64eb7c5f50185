#include "mcp/approval.h"

#include <string.h>

#include "base/text.h"
#include "tools/reply.h"

#define FIELD "approve"

/* The bar keeps the model's text from passing for ctrun's. */
static void quote(buffer *out, const char *text)
{
    for (const char *at = text; at && *at;) {
        size_t size = strcspn(at, "\n");
        autofree char *line = xstrndup(at, size), *printable = text_printable(line);
        buffer_printf(out, "| %s\n", printable);
        at += size + (at[size] == '\n');
    }
}

/* Stdin and files can decide what a command does, so the person sees them too. */
static void quote_the_rest(buffer *out, const cJSON *arguments)
{
    const cJSON *argument;
    scoped(buffer) rest = {0};
    cJSON_ArrayForEach (argument, arguments) {
        if (text_equal(argument->string, "code") || text_equal(argument->string, "command"))
            continue;
        autofree char *value = json_format(argument);
        buffer_printf(&rest, "%s: %s\n", argument->string, value);
    }
    autofree char *shown = reply_shorten(buffer_text(&rest), 0, REPLY_MOST_TEXT);
    if (*shown)
        buffer_append_text(out, "\nwith\n\n");
    quote(out, shown);
}

cJSON *approval_form(const cJSON *question, const cJSON *arguments)
{
    autofree char *reason = text_printable(json_string(question, "reason"));
    scoped(buffer) message = {0};
    buffer_printf(&message, "ctrun: %s risk under profile %s: %s. The model asks to run\n\n",
                  json_string(question, "risk"), json_string(question, "profile"), reason);
    quote(&message, json_string(question, "action"));
    quote_the_rest(&message, arguments);

    cJSON *form = cJSON_CreateObject();
    json_set_text(form, "message", buffer_text(&message));
    cJSON *rules = cJSON_AddObjectToObject(form, "requestedSchema");
    json_set_text(rules, "type", "object");
    cJSON *box = cJSON_AddObjectToObject(cJSON_AddObjectToObject(rules, "properties"), FIELD);
    json_set_text(box, "type", "boolean");
    json_set_text(box, "title", "Run it, this once");
    json_set_bool(box, "default", false);
    json_set(rules, "required", cJSON_CreateStringArray((const char *[]){FIELD}, 1));
    return form;
}

bool approval_is_given(const cJSON *answer)
{
    return text_equal(json_string(answer, "action"), "accept") &&
           json_is_true(json_get(answer, "content"), FIELD);
}
