/* What the engine says about images, remembered for as long as it reports no change to any. */
#pragma once

#include "backend/docker/engine.h"

typedef struct catalog catalog;

catalog *catalog_new(engine *e);
void catalog_free(catalog *c);
DEFINE_OWNED(catalog, catalog_free)

/* The engine's description of the image that `name` points to now, or ERROR_NOT_FOUND. */
cJSON *catalog_inspect(catalog *c, const char *name, error *err);
/* For a caller that has changed an image itself, and cannot wait for the engine's report. */
void catalog_forget(catalog *c);

/* Whether the guest, and so a sandbox, can run in `image`. */
bool catalog_check_platform(const cJSON *image, const char *name, error *err);
