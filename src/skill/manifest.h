/* What a skill says about itself, in the skill.yaml or skill.json of its folder. */
#pragma once

#include "skill/snapshot.h"

/* The start of a record for the registry: name, description, origin, entry, language, hosts and
 * input, each of them checked. The caller deletes it. */
cJSON *manifest_read(const snapshot *s, error *err);
