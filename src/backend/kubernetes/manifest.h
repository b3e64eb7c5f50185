/* The pod of one sandbox: pod.json, with what differs between sandboxes filled in. */
#pragma once

#include "backend/backend.h"

#define OWNER_LABEL "ctrun/owner"
#define BROKER_LABEL "ctrun/broker"

/* `registry` may be NULL. */
cJSON *manifest_new(const char *name, const confinement *c, const char *registry,
                    const backend_identity *identity);

/* Whether the nodes may fetch `image`. */
bool manifest_pulls(const char *image, const char *registry);
