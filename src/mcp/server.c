#include "mcp/server.h"

#include <unistd.h>

#include "base/lines.h"
#include "base/text.h"
#include "client/interrupt.h"
#include "mcp/calls.h"
#include "skill/verbatim.h"
#include "tools/tools.h"

#define MOST_MESSAGE (32 * MIB)
#define META(key) "io.modelcontextprotocol/" key

/* The stateless revision, and then those with a handshake, from the newest. */
static const char *const versions[] = {"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                       "2024-11-05"};

typedef struct {
    const offer *offer;
    calls *calls;
    bool can_elicit; /* as the handshake said */
} server;

static bool has_forms(const cJSON *capabilities)
{
    const cJSON *elicitation = json_get(capabilities, "elicitation");
    return cJSON_IsObject(elicitation) &&
           (json_get(elicitation, "form") || !json_get(elicitation, "url"));
}

static cJSON *list_versions(void)
{
    return cJSON_CreateStringArray(versions, COUNT(versions));
}

static cJSON *identity(void)
{
    cJSON *info = cJSON_CreateObject();
    json_set_text(info, "name", "ctrun");
    json_set_text(info, "version", CTRUN_VERSION);
    return info;
}

static cJSON *introduction(void)
{
    cJSON *result = cJSON_CreateObject();
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(result, "capabilities"), "tools");
    return result;
}

/* The operator may add a skill at any time. */
static void forbid_caching(cJSON *result)
{
    json_set_number(result, "ttlMs", 0);
    json_set_text(result, "cacheScope", "private");
}

static void initialize(server *s, const rpc_request *request)
{
    const char *agreed = versions[1];
    for (size_t i = 1; i < COUNT(versions); i++)
        if (text_equal(versions[i], json_string(request->params, "protocolVersion")))
            agreed = versions[i];
    s->can_elicit = has_forms(json_get(request->params, "capabilities"));

    cJSON *result = introduction();
    json_set_text(result, "protocolVersion", agreed);
    json_set(result, "serverInfo", identity());
    rpc_answer(request->id, false, result);
}

static void discover(server *s, const rpc_request *request)
{
    (void)s;
    cJSON *result = introduction();
    json_set(result, "supportedVersions", list_versions());
    json_set(cJSON_AddObjectToObject(result, "_meta"), META("serverInfo"), identity());
    forbid_caching(result);
    rpc_answer(request->id, true, result);
}

static void ping(server *s, const rpc_request *request)
{
    (void)s;
    rpc_answer(request->id, request->stateless, cJSON_CreateObject());
}

static void list_tools(server *s, const rpc_request *request)
{
    error err;
    cJSON *tools = tools_list(s->offer, &err);
    if (!tools) {
        rpc_refuse(request->id, RPC_INTERNAL_ERROR, err.message, NULL);
        return;
    }
    cJSON *result = cJSON_CreateObject();
    json_set(result, "tools", tools);
    if (request->stateless)
        forbid_caching(result);
    rpc_answer(request->id, request->stateless, result);
}

static void call_tool(server *s, const rpc_request *request)
{
    calls_start(s->calls, request);
}

static const struct {
    const char *name;
    void (*handle)(server *s, const rpc_request *request);
} methods[] = {
    {"initialize", initialize}, {"server/discover", discover}, {"ping", ping},
    {"tools/list", list_tools}, {"tools/call", call_tool},
};

static bool check_version(const cJSON *id, const char *version)
{
    for (size_t i = 0; i < COUNT(versions); i++)
        if (!version || text_equal(version, versions[i]))
            return true;
    cJSON *data = cJSON_CreateObject();
    json_set_text(data, "requested", version);
    json_set(data, "supported", list_versions());
    rpc_refuse(id, RPC_UNSUPPORTED_VERSION, "that protocol version is not supported", data);
    return false;
}

static void take_request(server *s, const cJSON *id, const char *method, cJSON *params)
{
    const cJSON *meta = json_get(params, "_meta");
    const char *version = json_string(meta, META("protocolVersion"));
    if (!check_version(id, version))
        return;
    rpc_request request = {id, params, text_equal(version, versions[0]), s->can_elicit};
    if (request.stateless)
        request.can_elicit = has_forms(json_get(meta, META("clientCapabilities")));

    size_t i = 0;
    while (i < COUNT(methods) && !text_equal(methods[i].name, method))
        i++;
    if (i < COUNT(methods))
        methods[i].handle(s, &request);
    else
        rpc_refuse(id, RPC_NO_SUCH_METHOD, "there is no such method", NULL);
}

/* NULL unless it is a string or a number. */
static const cJSON *id_of(const cJSON *message)
{
    const cJSON *id = json_get(message, "id");
    return cJSON_IsString(id) || verbatim_is_number(id) ? id : NULL;
}

static void take_message(server *s, const cJSON *message)
{
    const char *method = json_string(message, "method");
    const cJSON *id = id_of(message), *result = json_get(message, "result");
    cJSON *params = json_get(message, "params");
    if (method && id) {
        take_request(s, id, method, params);
    } else if (method && !json_get(message, "id")) {
        if (text_equal(method, "notifications/cancelled"))
            calls_cancel(s->calls, json_get(params, "requestId"));
    } else if (!method && (result || json_get(message, "error"))) {
        calls_take_answer(s->calls, cJSON_GetStringValue(id), result);
    } else {
        rpc_refuse(id, RPC_INVALID_REQUEST, "a line must be one request, notification or response",
                   NULL);
    }
}

/* A model can write JSON that is refused, such as a NUL in its code. Its outline still has the
 * id, without which the client would wait for ever. */
static void refuse_text(bytes text, const error *err)
{
    owned(cJSON) *roughly = json_parse_outline(text);
    const cJSON *id = json_get(roughly, "method") ? id_of(roughly) : NULL;
    if (id && !text_is_plain(bytes_of(id->valuestring)))
        id = NULL;
    rpc_refuse(id, RPC_PARSE_ERROR, err->message, NULL);
}

static void take_line(server *s, const line *l)
{
    error err;
    bytes text = buffer_bytes(&l->text);
    owned(cJSON) *message = l->too_long ? NULL : verbatim_parse(text, &err);
    if (l->too_long)
        fail(&err, ERROR_TOO_LARGE, "a message is at most %s", format_size(MOST_MESSAGE).text);
    if (message)
        take_message(s, message);
    else
        refuse_text(text, &err);
}

bool server_run(const offer *o, error *err)
{
    owned(calls) *all = calls_new(o);
    server s = {.offer = o, .calls = all};
    scoped(line_reader) reader = {
        .fd = STDIN_FILENO, .stop_fd = interrupt_watch(), .name = "stdin", .longest = MOST_MESSAGE};
    for (;;) {
        scoped(line) l = {0};
        line_status status = line_next(&l, &reader, err);
        if (status != LINE_TAKEN)
            return status == LINE_END;
        take_line(&s, &l);
    }
}
