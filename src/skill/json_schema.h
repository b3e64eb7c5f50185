/* The part of JSON Schema that docs/skills.md lists. Faults are ERROR_USAGE. */
#pragma once

#include "base/json.h"

/* Refuses a schema that is malformed, or has a keyword that would not be enforced. */
bool json_schema_check(const cJSON *rules, error *err);

/* `rules` must have passed json_schema_check. Messages call the value `name`. */
bool json_schema_validate(const cJSON *rules, const cJSON *value, const char *name, error *err);
