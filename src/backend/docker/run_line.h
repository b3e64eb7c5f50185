/* A create request, spelt as a command line. */
#pragma once

#include "base/json.h"

/* Appends `docker run` or `podman run`, the flags for `request`, its image and its entrypoint's
 * `arguments`. `api` is the engine's version, or 0. */
void run_line_build(strlist *out, const cJSON *request, const char *const *arguments, int api);
