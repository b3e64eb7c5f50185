/* Which container engine the environment selects. The client needs only its name, to find the
 * broker that serves it, and works it out on every call without touching the engine. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

typedef struct {
    char *url;          /* "unix:///run/docker.sock", with links resolved; NULL if none was found */
    char *source;       /* what chose it, for messages: "DOCKER_HOST", "context \"rootless\"" */
    char *certificates; /* the folder of the files for TLS; NULL if TLS was not asked for */
    strlist tried;      /* the sockets looked for, when nothing chose one */
} endpoint;

/* Looks at DOCKER_HOST, DOCKER_CONTEXT, `currentContext` in Docker's config.json, and then the
 * usual sockets of Docker, rootless Docker and Podman. Fails only where a context that was named
 * cannot be read. */
bool endpoint_resolve(endpoint *out, error *err);
void endpoint_free(endpoint *e);

/* $DOCKER_CONFIG or ~/.docker. The caller frees it. */
char *endpoint_docker_config(void);
/* $DOCKER_CERT_PATH or else the same. The caller frees it. */
char *endpoint_certificates(void);
