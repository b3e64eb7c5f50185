/* Getting one reply from a model, through rate limits, retries and the fallback. */
#pragma once

#include "agent/bill.h"
#include "agent/server.h"
#include "agent/window.h"

typedef struct {
    const dialect *dialect;
    server *server;
    const char *name, *fallback; /* once the fallback takes over, it is `name` */
    uint64_t retries, max_tokens;
    window requests, tokens;
    bill bill;
    int cancel_fd;
    bool uses_tools;   /* cleared if the endpoint rejects them */
    bool tools_proven; /* this model has taken them, so a later refusal is about something else */
} model;

void model_free(model *m);

/* What the model is told before the conversation. */
typedef struct {
    const cJSON *tools;
    const char *with_tools;
    char *without_tools;
} briefing;

/* Fills `out->message`, which the caller provides. */
bool model_ask(reply *out, model *m, const briefing *b, const cJSON *messages, error *err);
