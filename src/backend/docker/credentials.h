/* The user's registry credentials, found as the Docker client finds them. */
#pragma once

#include "base/json.h"

/* Looks in `config_folder`/config.json, which need not exist: `credHelpers`, else `credsStore`, and
 * then `auths`. Returns them in the engine's form, or an empty object if there are none. */
cJSON *credentials_find(const char *config_folder, const char *registry, error *err);

/* A header that carries `value` in the way that the engine wants. The caller frees it. */
char *credentials_header(const char *name, const cJSON *value);
