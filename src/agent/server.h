/* A model's endpoint over HTTP. It follows no redirect, so the key goes to one place. */
#pragma once

#include "agent/dialect.h"

typedef struct server server;

/* Checks the URL and that `key`, which may be NULL, can safely go there. It connects to nothing. */
server *server_new(const dialect *d, const char *base_url, const char *key, uint64_t timeout_ms,
                   error *err);
void server_free(server *s);
DEFINE_OWNED(server, server_free)

typedef struct {
    long status; /* 0 if no whole response came */
    bool worth_retrying;
    uint64_t retry_after_ms; /* or 0 */
    cJSON *body;             /* NULL unless it is JSON */
} response;

void response_free(response *r);

/* True for JSON with a status of 200. Neither `out` nor `err` holds the key, whatever the server
 * says. Gives up with ERROR_CANCELLED once `cancel_fd` is readable. */
bool server_post(response *out, server *s, const char *body, int cancel_fd, error *err);
