/* The tool calls in flight. Each has a thread, and borrows a connection to the broker.
 *
 * A call that needs approval waits at the broker's question, in either era of the protocol. In the
 * stateless one, the client's retry takes the waiting call over instead of starting another. So an
 * answer can only ever reach the request that it was asked about, and only once. */
#pragma once

#include "mcp/rpc.h"
#include "tools/offer.h"

typedef struct calls calls;

calls *calls_new(const offer *o);
/* Cancels them all, and waits for their threads. */
void calls_free(calls *all);
DEFINE_OWNED(calls, calls_free)

/* Answers a tools/call, now or later. */
void calls_start(calls *all, const rpc_request *request);
/* A cancelled request gets no answer. */
void calls_cancel(calls *all, const cJSON *id);
/* The client's response to an elicitation/create. `response` is NULL after an error. */
void calls_take_answer(calls *all, const char *ticket, const cJSON *response);
