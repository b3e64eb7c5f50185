/* What an engine sends back, read piece by piece from whichever connection carries it. */
#pragma once

#include "backend/docker/engine.h"

/* `{0}` is one of which nothing has come. */
typedef struct {
    long status;
    int api; /* the newest version that both sides speak, if the engine names its own */
    bool is_podman;
    buffer body;
} answer;

void answer_free(answer *a);

/* Takes the status line or a header. */
void answer_take_header(answer *a, bytes line);
bool answer_is_success(const answer *a);
/* Hands each whole message to the request's `on_message`, if it has one. False ends the answer. */
bool answer_take_body(answer *a, const engine_request *request, bytes piece, error *err);

/* For once all has come. Returns what engine_ask does. */
cJSON *answer_finish(answer *a, const engine_request *request, error *err);
/* Fills `err` from an answer that is no success, and returns false. */
bool answer_fail(const answer *a, error *err);
