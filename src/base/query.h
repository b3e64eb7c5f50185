/* Asking one of ctrun's own commands, from another program. */
#pragma once

#include "base/json.h"

/* Runs `argv` with no stdin and no stderr, and returns the JSON that it prints, however it ends. */
cJSON *query_json(char *const *argv, error *err);
