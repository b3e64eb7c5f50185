/* The labels by which ctrun finds its own containers and volumes again. */
#pragma once

#include "backend/backend.h"

#define OWNER_LABEL "ctrun.owner"
#define BROKER_LABEL "ctrun.broker"

/* Gives a request that creates something those two, and returns its labels. */
cJSON *labels_add(cJSON *request, const backend_identity *identity);
/* From the engine's description of a container or a volume; or NULL. */
const char *label_of(const cJSON *described, const char *label);
/* The value of `filters=` that selects by one label. The caller frees it. */
char *labels_filter(const char *label, const char *value);
