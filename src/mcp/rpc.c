#include "mcp/rpc.h"

#include <unistd.h>

static void send_message(cJSON *id, const char *method, const char *key, cJSON *body)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    owned(cJSON) *message = cJSON_CreateObject();
    json_set_text(message, "jsonrpc", "2.0");
    if (id)
        json_set(message, "id", id);
    if (method)
        json_set_text(message, "method", method);
    json_set(message, key, body);

    /* A client that has gone closes stdin too, and that ends the server. */
    LOCKED(&one_at_a_time);
    json_write_line(STDOUT_FILENO, message);
}

void rpc_answer(const cJSON *id, bool stateless, cJSON *result)
{
    if (stateless && !json_get(result, "resultType"))
        json_set_text(result, "resultType", "complete");
    send_message(cJSON_Duplicate(id, true), NULL, "result", result);
}

void rpc_refuse(const cJSON *id, rpc_code code, const char *message, cJSON *data)
{
    cJSON *fault = cJSON_CreateObject();
    json_set_number(fault, "code", code);
    json_set_text(fault, "message", message);
    if (data)
        json_set(fault, "data", data);
    send_message(id ? cJSON_Duplicate(id, true) : cJSON_CreateNull(), NULL, "error", fault);
}

void rpc_send(const char *id, const char *method, cJSON *params)
{
    send_message(id ? cJSON_CreateString(id) : NULL, method, "params", params);
}
