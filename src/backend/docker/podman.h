/* What Podman's socket would accept, and then do otherwise than it was asked. */
#pragma once

#include "backend/backend.h"
#include "backend/docker/engine.h"

/* Refuses that, if the engine is Podman. `image` is the engine's description of it. */
bool podman_check(engine *e, const confinement *c, const cJSON *image, error *err);
