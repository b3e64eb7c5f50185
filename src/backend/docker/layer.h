/* A layer as a volume. The volume is only a copy of the archive, and is made again once removed. */
#pragma once

#include "backend/backend.h"
#include "backend/docker/engine.h"

/* Adds the layer of `c`, if it has one, to a container's request. */
bool layer_mount(cJSON *request, engine *e, const confinement *c, const backend_identity *identity,
                 error *err);
/* For once the container exists, and so holds its volume. Had that been removed just before, the
 * engine would have mounted an empty one. */
bool layer_check(engine *e, const layer *l, const cJSON *request, error *err);

/* Each spares the volumes that a container uses. The second takes those of more than a day ago. */
void layer_discard(engine *e, const char *id);
void layers_prune(engine *e);
