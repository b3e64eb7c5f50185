/* Volumes that are filled once, found by a key, and only ever mounted read-only.
 *
 * The engine can neither rename nor relabel a volume, so nothing about one can say that it is
 * complete. The content therefore goes into a volume with a random name, and is then published by
 * creating an empty volume that is named after the key and whose label points to it. Creating a
 * volume that exists returns the first, so of several writers exactly one wins. */
#pragma once

#include "backend/backend.h"
#include "backend/docker/engine.h"

typedef struct {
    const char *kind; /* a lower-case word; volumes are pruned by it */
    const char *key;  /* letters and digits that stand for the content */
    bytes tar;
    const char *image_path; /* in place of `tar`: a folder of the image to copy */
    /* Filling takes a container, which is never started. Any image will do for a tar. */
    const char *image_id;
    const backend_identity *identity;
} volume_recipe;

typedef struct {
    char *name;
    char *mountpoint; /* on the engine's machine */
} volume;

/* ERROR_NOT_FOUND if it was never published, or has been removed. */
bool volume_find(volume *out, engine *e, const char *kind, const char *key, error *err);
/* Finds it, or else prunes its kind, and fills and publishes it. */
bool volume_ensure(volume *out, engine *e, const volume_recipe *recipe, error *err);
void volume_free(volume *v);

/* Removes one, unless a container uses it. */
void volume_discard(engine *e, const char *kind, const char *key);
/* Removes the volumes of a kind that were made more than a day ago and that no container uses.
 * Whoever needs one again fills it again. */
void volume_prune(engine *e, const char *kind);
/* Removes this owner's content that was never published and that passes `abandoned`. */
void volume_sweep(engine *e, const char *owner, sweep_filter *abandoned, void *context);
