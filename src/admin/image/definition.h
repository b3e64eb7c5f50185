/* The folders of images/, as the build embedded them, and building an image from one. */
#pragma once

#include "backend/docker/engine.h"

/* Appends the name of each, such as "python". */
void definition_names(strlist *out);

typedef struct {
    const char *name;
    const char *tag;
    const char *base; /* NULL for the definition's own */
    const char *docker_config;
} build_order;

/* Pulls the base if it is missing. Reports each line that the build prints. */
bool definition_build(engine *e, const build_order *order, progress *p, error *err);
