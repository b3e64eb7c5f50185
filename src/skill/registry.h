/* The skills that the operator has added: one JSON record each, which docs/skills.md describes. */
#pragma once

#include "base/json.h"

/* A name is that of a file here, and of a tool over MCP. */
bool registry_check_name(const char *name, error *err);

/* ERROR_NOT_FOUND if there is no such skill. The caller deletes the record. */
cJSON *registry_read(const char *name, error *err);
/* Every record, by name. One that cannot be read is reported on stderr and left out. */
cJSON *registry_list(error *err);

/* Sets `version`, and replaces any record of the same name, whole or not at all. */
bool registry_write(cJSON *record, error *err);
bool registry_remove(const char *name, error *err);
