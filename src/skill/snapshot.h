/* A skill's folder, read once into memory. What is hashed and what is run both come from here, so
 * nothing can change between the two. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

typedef struct {
    char *path; /* within the folder */
    buffer content;
} snapshot_file;

typedef struct {
    snapshot_file *files;
    size_t count, size;
    size_t entries; /* files and folders */
} snapshot;

/* Leaves out .git and __pycache__. Refuses links, special files and a folder that is too large. */
bool snapshot_take(snapshot *out, const char *folder, error *err);
void snapshot_free(snapshot *s);

const snapshot_file *snapshot_find(const snapshot *s, const char *path);

/* An object from each path to its SHA-256. */
cJSON *snapshot_hashes(const snapshot *s);
/* Names the first file that was changed, added or removed since `hashes`. */
bool snapshot_verify(const snapshot *s, const cJSON *hashes, error *err);
