/* OpenAI's Chat Completions, which most other servers speak too. */
#include "agent/conversation.h"
#include "agent/dialect.h"
#include "base/text.h"

static void write_calls(cJSON *list, const cJSON *calls)
{
    const cJSON *call;
    cJSON_ArrayForEach (call, calls) {
        cJSON *out = dialect_add(list, "type", "function");
        json_set_text(out, "id", json_string(call, "id"));
        cJSON *function = cJSON_AddObjectToObject(out, "function");
        json_set_text(function, "name", json_string(call, "name"));
        /* Some servers parse the history, and would refuse it for good over one bad call. */
        error ignored;
        owned(cJSON) *arguments = message_call_arguments(call, &ignored);
        json_set_text(function, "arguments", arguments ? json_string(call, "arguments") : "{}");
    }
}

static void write_request(cJSON *body, const prompt *p)
{
    json_set_text(body, "model", p->model);
    if (p->max_tokens)
        json_set_number(body, "max_completion_tokens", (double)p->max_tokens);

    cJSON *messages = cJSON_AddArrayToObject(body, "messages");
    json_set_text(dialect_add(messages, "role", "system"), "content", p->system);
    const cJSON *message, *tool;
    cJSON_ArrayForEach (message, p->messages) {
        cJSON *out = dialect_add(messages, "role", json_string(message, "role"));
        json_set_text(out, "content", json_string(message, "text"));
        if (message_is_from(message, "tool"))
            json_set_text(out, "tool_call_id", json_string(message, "id"));
        if (json_get(message, "calls"))
            write_calls(cJSON_AddArrayToObject(out, "tool_calls"), json_get(message, "calls"));
    }

    cJSON *tools = p->tools ? cJSON_AddArrayToObject(body, "tools") : NULL;
    cJSON_ArrayForEach (tool, p->tools) {
        cJSON *out = dialect_add(tools, "type", "function");
        dialect_describe_tool(cJSON_AddObjectToObject(out, "function"), tool, "parameters");
    }
}

static bool read_reply(reply *out, const cJSON *body)
{
    const cJSON *choice = cJSON_GetArrayItem(json_get(body, "choices"), 0);
    const cJSON *message = json_get(choice, "message"), *usage = json_get(body, "usage"), *call;
    dialect_read_text(out->message,
                      json_get(message, json_string(message, "refusal") ? "refusal" : "content"));
    cJSON_ArrayForEach (call, json_get(message, "tool_calls")) {
        const cJSON *function = json_get(call, "function");
        message_add_call(out->message, json_string(call, "id"), json_string(function, "name"),
                         json_get(function, "arguments"));
    }
    out->input_tokens = json_count(usage, "prompt_tokens");
    out->output_tokens = json_count(usage, "completion_tokens");
    out->cut_short = text_equal(json_string(choice, "finish_reason"), "length");
    return cJSON_IsObject(message);
}

const dialect dialect_openai = {
    .name = "openai",
    .key_variable = "OPENAI_API_KEY",
    .url_variable = "OPENAI_BASE_URL",
    .default_url = "https://api.openai.com/v1",
    .path = "chat/completions",
    .write = write_request,
    .read = read_reply,
};
