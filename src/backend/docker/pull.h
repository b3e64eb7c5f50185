/* Fetching an image from its registry. */
#pragma once

#include "backend/docker/engine.h"

/* Uses the credentials in `docker_config`, a folder or NULL. A caller that finds the same pull
 * under way waits for that one. */
bool pull_image(engine *e, const char *name, const char *docker_config, progress *p, error *err);
