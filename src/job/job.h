/* A job: one run as a JSON object, the way a line of a batch, an HTTP request or a tool call gives
 * it. docs/batch.md lists the keys. */
#pragma once

#include "client/client.h"

/* Whose job it is. `{0}` is a caller who is not trusted. */
typedef struct {
    /* The job may name files of this machine. Otherwise its request is marked `untrusted`. */
    bool trusted;
    /* A request with what the front end has decided, such as the profile, or NULL. It is copied;
     * the job's variables, packages and limits go on top. */
    const cJSON *base;
    /* Keys that the front end reads for itself, ending in NULL, or NULL. */
    const char *const *own_keys;
} job_origin;

typedef struct {
    cJSON *request; /* the front end may add to it */
    buffer code, decoded;
    bytes input; /* in the object, or in `decoded` */
    const cJSON *files, *cases, *current;
    tree_source *inputs;
    bool holds; /* the base asks to keep the sandbox after the last case too */
} job;

/* Checks all of `object`, which must outlast the job. A member that is null counts as absent. */
bool job_read(job *out, const cJSON *object, const job_origin *origin, error *err);
void job_free(job *j);

/* The number of its cases, or 1. */
size_t job_run_count(const job *j);

/* Sets the request, code, files and stdin of `call` for the next run, and leaves the rest alone.
 * They last until the next job_prepare. Each case but the last asks the broker to hold the sandbox
 * and what was compiled in it, so make a job's calls in order and on one connection. Close
 * that if you stop early or the last case gets no sandbox, or its next call would get this one. */
bool job_prepare(client_call *call, job *j, error *err);

/* A copy of the `id` of `object` that prints exactly; null if it has no valid one. */
cJSON *job_id(const cJSON *object);
