/* What the service offers; docs/openapi.yaml is the contract. */
#pragma once

#include "http/request.h"

/* Runs once the body has arrived, and either makes the reply or fails. */
typedef bool handler(request *r, error *err);

struct route {
    const char *method, *path;
    const char *operation; /* its name in the contract and in metrics */
    handler *handle;
    enum { FOR_ANYONE, FOR_TENANTS, FOR_A_RUN } access;
    enum { BODY_IGNORED, BODY_IN_MEMORY, BODY_SPOOLED } body;
    const char *parameters[3];
    size_t required; /* how many of those, from the first */
};

/* Sets the request's `route`, or else its reply. */
bool routes_find(request *r, const char *method, const char *path);
/* Sets the request's `query`. */
bool routes_read_query(request *r, error *err);

handler handle_exec, handle_metrics;
handler handle_list_sessions, handle_delete_session;
handler handle_put_file, handle_get_file, handle_list_files;
