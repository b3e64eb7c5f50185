/* Containers that carry their owner's labels from the moment that they exist. */
#pragma once

#include "backend/backend.h"
#include "backend/docker/engine.h"

/* Adds the labels to `request` and returns the ID, which the caller frees. An engine that warns of
 * a limit that it dropped gets no container. */
char *container_create(engine *e, cJSON *request, const backend_identity *identity, error *err);
/* Waits, for a second at the most, until the engine has removed one whose program has ended. */
void container_await_removal(engine *e, const char *id);
/* Returns once it has gone, with its anonymous volumes, or the engine has failed. */
void container_remove(engine *e, const char *id);
void container_sweep(engine *e, const char *owner, sweep_filter *abandoned, void *context);
