#include "base/result.h"

#include <string.h>

#include "base/text.h"

enum { RESULT_SCHEMA = 1 };

static const struct {
    const char *key;
    cJSON *(*create)(void);
} empty_members[] = {
    {"exit_code", cJSON_CreateNull},
    {"signal", cJSON_CreateNull},
    {"error", cJSON_CreateNull},
    {"stdout_truncated", cJSON_CreateFalse},
    {"stderr_truncated", cJSON_CreateFalse},
    {"files", cJSON_CreateArray},
    {"value", cJSON_CreateNull},
    {"blocked_hosts", cJSON_CreateArray},
    {"enforced", cJSON_CreateNull},
    {"run_id", cJSON_CreateNull},
    {"sandbox_id", cJSON_CreateNull},
    {"session", cJSON_CreateNull},
    {"session_state", cJSON_CreateNull},
    {"profile", cJSON_CreateNull},
    {"tier", cJSON_CreateNull},
    {"risk", cJSON_CreateNull},
    {"warm", cJSON_CreateFalse},
    {"notices", cJSON_CreateArray},
};

static const char *const zero_members[] = {
    "stdout_bytes",      "stderr_bytes", "duration_ms", "cpu_ms",
    "peak_memory_bytes", "peak_threads", "oom_kills",
};

static const struct {
    const char *status;
    int exit_code;
} fixed_exit_codes[] = {
    {"ok", 0},        {"compile_error", 121}, {"output_limit", 122}, {"denied", 123},
    {"timeout", 124}, {"cancelled", 130},     {"oom", 137},
};

cJSON *result_new(void)
{
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "schema", RESULT_SCHEMA);
    cJSON_AddStringToObject(result, "status", "ok");
    cJSON_AddStringToObject(result, "stdout", "");
    cJSON_AddStringToObject(result, "stderr", "");
    for (size_t i = 0; i < COUNT(empty_members); i++)
        cJSON_AddItemToObjectCS(result, empty_members[i].key, empty_members[i].create());
    for (size_t i = 0; i < COUNT(zero_members); i++)
        cJSON_AddItemToObjectCS(result, zero_members[i], cJSON_CreateNumber(0));
    return result;
}

void result_set_error(cJSON *result, const error *err)
{
    const char *code = error_code_name(err->code);
    bool own_status = err->code == ERROR_DENIED || err->code == ERROR_CANCELLED;
    json_set_text(result, "status", own_status ? code : "error");

    cJSON *detail = cJSON_CreateObject();
    json_set_text(detail, "code", code);
    json_set_text(detail, "message", err->message);
    json_set(result, "error", detail);
}

cJSON *result_from_error(const error *err)
{
    cJSON *result = result_new();
    result_set_error(result, err);
    return result;
}

void result_add_notice(cJSON *result, const char *line)
{
    autofree char *plain = text_make_plain(bytes_of(line));
    cJSON_AddItemToArray(json_get(result, "notices"), cJSON_CreateString(plain));
}

bool result_check(const cJSON *result, error *err)
{
    const cJSON *detail = json_get(result, "error");
    const char *message = json_string(detail, "message");
    return !message || fail(err, error_code_from_name(json_string(detail, "code")), "%s", message);
}

static const char *const streams[] = {"stdout", "stderr"};

void result_pack(buffer *out, cJSON *result)
{
    char *texts[COUNT(streams)];
    for (size_t i = 0; i < COUNT(streams); i++) {
        texts[i] = take(json_get(result, streams[i])->valuestring);
        json_set_text(result, streams[i], "");
    }
    autofree char *json = json_format(result);
    buffer_append_text(out, json);
    for (size_t i = 0; i < COUNT(streams); i++) {
        buffer_append(out, "", 1);
        buffer_append_text(out, texts[i]);
        free(texts[i]);
    }
}

cJSON *result_unpack(bytes packed, error *err)
{
    size_t at = strnlen(packed.data, packed.size);
    cJSON *result = json_parse((bytes){packed.data, at}, err);
    for (size_t i = 0; result && i < COUNT(streams) && at++ < packed.size; i++) {
        char *text = xstrndup(packed.data + at, packed.size - at);
        at += strlen(text);
        json_adopt_text(result, streams[i], text);
    }
    return result;
}

int result_exit_code(const cJSON *result)
{
    const char *status = json_string(result, "status");
    if (text_equal(status, "exit"))
        return (int)json_count(result, "exit_code");
    if (text_equal(status, "signal"))
        return 128 + (int)json_count(result, "signal");
    for (size_t i = 0; i < COUNT(fixed_exit_codes); i++)
        if (text_equal(status, fixed_exit_codes[i].status))
            return fixed_exit_codes[i].exit_code;
    return EXIT_CTRUN_ERROR;
}
