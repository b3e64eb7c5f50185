/* The Docker Engine API, as Docker and Podman serve it. Every function blocks, for
 * a bounded time, and may be called from several threads at once. */
#pragma once

#include "backend/docker/route.h"
#include "base/json.h"
#include "base/progress.h"

/* API versions are 1.N, and go by N. */
enum { ENGINE_OLDEST_API = 40, ENGINE_NEWEST_API = 52 };

enum { ENGINE_ANSWER_SECONDS = 60 };

typedef struct engine engine;

/* Touches nothing. Whichever call first needs the engine finds it and agrees on a version, which
 * is done again after a connection has failed. */
engine *engine_new(void);
void engine_free(engine *e);
DEFINE_OWNED(engine, engine_free)

typedef struct {
    const route *route; /* lasts as long as the engine */
    int api;            /* the version that both sides speak */
    bool is_podman;
} engine_contact;

bool engine_find(engine_contact *out, engine *e, error *err);

typedef struct {
    const char *method;
    const char *path; /* without the version; see engine_escape */
    const cJSON *json;
    bytes tar;          /* the body, where `json` is NULL */
    const char *header; /* one more, or NULL */
    long *status;       /* or NULL; receives the HTTP status, 0 if none came */

    /* Where set, the answer is a stream of messages, and may take as long as it keeps coming. */
    void (*on_message)(void *context, const cJSON *message);
    void *context;
    progress *waiter; /* may cancel the request */
} engine_request;

/* Returns the answer, which is JSON null if it has no body. A 404 is ERROR_NOT_FOUND. */
cJSON *engine_ask(engine *e, const engine_request *request, error *err);
/* The same, for a request whose answer does not matter. */
bool engine_tell(engine *e, const engine_request *request, error *err);
PRINTF(3, 4) cJSON *engine_get(engine *e, error *err, const char *path_format, ...);

/* Makes a request on a connection of its own, and returns the blocking socket with everything after
 * the headers unread, or -1. A POST asks for a two-way stream. */
int engine_open_stream(engine *e, const engine_request *request, error *err);

/* The answer to /info, which the engine is slow to give and so is asked for once. */
cJSON *engine_info(engine *e, error *err);

/* As `architecture_name` gives it, or NULL. */
const char *engine_architecture(engine *e, error *err);

/* `text` as a value in a query. The caller frees it. */
char *engine_escape(const char *text);
