/* JSON-RPC on stdout, one whole message a line, from any thread.
 * Each function takes over the cJSON that it is given without `const`. */
#pragma once

#include "base/json.h"

typedef enum {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_SUCH_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
    RPC_UNSUPPORTED_VERSION = -32022,
} rpc_code;

/* A request of the client's, and what its revision of the protocol and its capabilities allow. */
typedef struct {
    const cJSON *id;
    cJSON *params;   /* a call takes its arguments out of these */
    bool stateless;  /* 2026-07-28: no handshake, and no requests from the server */
    bool can_elicit; /* the client can put a form to a person */
} rpc_request;

void rpc_answer(const cJSON *id, bool stateless, cJSON *result);
/* `id` and `data` may be NULL. */
void rpc_refuse(const cJSON *id, rpc_code code, const char *message, cJSON *data);
/* A request of the server's or, without `id`, a notification. */
void rpc_send(const char *id, const char *method, cJSON *params);
