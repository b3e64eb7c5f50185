/* Anthropic's Messages API. */
#include "agent/conversation.h"
#include "agent/dialect.h"
#include "base/text.h"

/* The API has no default of its own. */
enum { DEFAULT_MAX_TOKENS = 8192 };

static void write_blocks(cJSON *blocks, const cJSON *message)
{
    const char *text = json_string(message, "text");
    if (message_is_from(message, "tool")) {
        cJSON *block = dialect_add(blocks, "type", "tool_result");
        json_set_text(block, "tool_use_id", json_string(message, "id"));
        json_set_text(block, "content", text);
        json_set_bool(block, "is_error", json_is_true(message, "failed"));
    } else if (*text) {
        json_set_text(dialect_add(blocks, "type", "text"), "text", text);
    }

    const cJSON *call;
    cJSON_ArrayForEach (call, json_get(message, "calls")) {
        error ignored;
        cJSON *block = dialect_add(blocks, "type", "tool_use");
        cJSON *input = message_call_arguments(call, &ignored);
        json_set_text(block, "id", json_string(call, "id"));
        json_set_text(block, "name", json_string(call, "name"));
        json_set(block, "input", input ? input : cJSON_CreateObject());
    }
}

static void write_request(cJSON *body, const prompt *p)
{
    json_set_text(body, "model", p->model);
    json_set_number(body, "max_tokens", p->max_tokens ? (double)p->max_tokens : DEFAULT_MAX_TOKENS);
    json_set_text(body, "system", p->system);

    /* All the results of one turn's calls belong in the next turn of the user. */
    cJSON *turns = cJSON_AddArrayToObject(body, "messages"), *turn = NULL;
    const cJSON *message, *tool;
    cJSON_ArrayForEach (message, p->messages) {
        const char *role = message_is_from(message, "assistant") ? "assistant" : "user";
        if (!message_is_from(turn, role)) {
            turn = dialect_add(turns, "role", role);
            cJSON_AddArrayToObject(turn, "content");
        }
        write_blocks(json_get(turn, "content"), message);
    }

    cJSON *tools = p->tools ? cJSON_AddArrayToObject(body, "tools") : NULL;
    cJSON_ArrayForEach (tool, p->tools)
        dialect_describe_tool(dialect_add(tools, "type", "custom"), tool, "input_schema");
}

static bool read_reply(reply *out, const cJSON *body)
{
    const cJSON *content = json_get(body, "content"), *usage = json_get(body, "usage"), *block;
    dialect_read_text(out->message, content);
    cJSON_ArrayForEach (block, content)
        if (text_equal(json_string(block, "type"), "tool_use"))
            message_add_call(out->message, json_string(block, "id"), json_string(block, "name"),
                             json_get(block, "input"));
    out->input_tokens = json_count(usage, "input_tokens") +
                        json_count(usage, "cache_creation_input_tokens") +
                        json_count(usage, "cache_read_input_tokens");
    out->output_tokens = json_count(usage, "output_tokens");
    const char *reason = json_string(body, "stop_reason");
    out->cut_short =
        text_equal(reason, "max_tokens") || text_equal(reason, "model_context_window_exceeded");
    return cJSON_IsArray(content);
}

const dialect dialect_anthropic = {
    .name = "anthropic",
    .key_variable = "ANTHROPIC_API_KEY",
    .url_variable = "ANTHROPIC_BASE_URL",
    .default_url = "https://api.anthropic.com",
    .path = "v1/messages",
    .fixed_header = "anthropic-version: 2026-10-21",
    .write = write_request,
    .read = read_reply,
};
