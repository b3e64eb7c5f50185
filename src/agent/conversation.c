#include "agent/conversation.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/session_paths.h"
#include "base/text.h"

enum { FILE_VERSION = 1, FILE_MOST_BYTES = 64 * MIB };

cJSON *message_new(const char *role, const char *text)
{
    cJSON *message = cJSON_CreateObject();
    json_set_text(message, "role", role);
    json_set_text(message, "text", text ? text : "");
    return message;
}

bool message_is_from(const cJSON *message, const char *role)
{
    return text_equal(json_string(message, "role"), role);
}

void message_add_text(cJSON *message, const char *text)
{
    const char *before = json_string(message, "text");
    autofree char *joined = xformat("%s%s%s", before, *before && *text ? "\n\n" : "", text);
    json_set_text(message, "text", joined);
}

void message_add_call(cJSON *message, const char *id, const char *name, const cJSON *arguments)
{
    /* Written afresh, so that no escape in it can disguise the API key. */
    error ignored;
    const char *given = cJSON_GetStringValue(arguments);
    owned(cJSON) *parsed = given ? json_parse(bytes_of(given), &ignored) : NULL;
    const cJSON *value = given ? parsed : arguments;
    autofree char *text = value ? json_format(value) : xstrdup(given && *given ? given : "{}");

    cJSON *call = cJSON_CreateObject();
    json_set_text(call, "id", id && *id ? id : random_id_new().text);
    json_set_text(call, "name", name && *name ? name : "unnamed");
    json_set_text(call, "arguments", text);
    if (!json_get(message, "calls"))
        cJSON_AddArrayToObject(message, "calls");
    cJSON_AddItemToArray(json_get(message, "calls"), call);
}

cJSON *message_call_arguments(const cJSON *call, error *err)
{
    owned(cJSON) *arguments = json_parse(bytes_of(json_string(call, "arguments")), err);
    if (cJSON_IsObject(arguments))
        return take(arguments);
    fail(err, ERROR_USAGE, "the arguments are not a valid JSON object");
    return NULL;
}

static cJSON *as_plain_text(const cJSON *message)
{
    const char *role = message_is_from(message, "assistant") ? "assistant" : "user";
    cJSON *plain = message_new(role, json_string(message, "text"));
    const cJSON *call;
    cJSON_ArrayForEach (call, json_get(message, "calls")) {
        autofree char *line =
            xformat("I ran %s %s", json_string(call, "name"), json_string(call, "arguments"));
        message_add_text(plain, line);
    }
    return plain;
}

cJSON *conversation_for_model(const cJSON *messages, bool with_tools)
{
    cJSON *out = cJSON_CreateArray(), *last = NULL;
    const cJSON *message;
    cJSON_ArrayForEach (message, messages) {
        owned(cJSON) *copy = with_tools ? cJSON_Duplicate(message, true) : as_plain_text(message);
        const char *text = json_string(copy, "text");
        if (message_is_from(copy, "user") && message_is_from(last, "user"))
            message_add_text(last, text);
        else if (*text || json_get(copy, "calls") || message_is_from(copy, "tool"))
            cJSON_AddItemToArray(out, last = take(copy));
    }
    return out;
}

bool conversation_file_open(conversation_file *out, const char *session, error *err)
{
    autofree char *state = paths_state(), *path = conversation_path(state, session);
    autofree char *lock_path = xformat("%s.lock", path);
    autofree char *folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));
    if (!folder_make(folder, 0700, err))
        return false;
    int fd = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || !(out->lock = fdopen(fd, "r")))
        return fail_errno(err, ERROR_IO, "cannot open %s", lock_path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        return fail(err, ERROR_SESSION, "another agent is at work in session %s; wait for it",
                    session);
    out->path = take(path);
    return true;
}

void conversation_file_free(conversation_file *f)
{
    FILE_disown(&f->lock);
    free(f->path);
}

static bool message_is_valid(const cJSON *message)
{
    const cJSON *call;
    cJSON_ArrayForEach (call, json_get(message, "calls"))
        if (!json_string(call, "id") || !json_string(call, "name") ||
            !json_string(call, "arguments"))
            return false;
    return json_string(message, "text") &&
           (message_is_from(message, "user") || message_is_from(message, "assistant") ||
            (message_is_from(message, "tool") && json_string(message, "id")));
}

bool conversation_load(cJSON *messages, const conversation_file *f, error *err)
{
    scoped(buffer) text = {0};
    if (!file_read(&text, f->path, FILE_MOST_BYTES, err))
        return err->code == ERROR_NOT_FOUND;

    owned(cJSON) *saved = json_parse(buffer_bytes(&text), err);
    const cJSON *list = json_get(saved, "messages"), *message;
    bool valid = json_count(saved, "version") == FILE_VERSION && cJSON_IsArray(list);
    cJSON_ArrayForEach (message, list) {
        valid = valid && message_is_valid(message);
        cJSON_AddItemToArray(messages, cJSON_Duplicate(message, true));
    }
    return valid ||
           fail(err, ERROR_SESSION,
                "%s is damaged or from another version; start afresh with --forget", f->path);
}

bool conversation_save(const conversation_file *f, const cJSON *messages, error *err)
{
    owned(cJSON) *saved = cJSON_CreateObject();
    json_set_number(saved, "version", FILE_VERSION);
    json_set(saved, "messages", cJSON_CreateArrayReference(messages->child));
    autofree char *text = json_format(saved);
    return file_replace(f->path, bytes_of(text), err);
}
