/* Installed packages on disk, for all of a user's brokers. An entry is a folder named after what
 * was asked for, and is whole once its tar file has been renamed into it. Whoever fills or removes
 * one holds a lock on that folder. */
#pragma once

#include <time.h>

#include "base/json.h"
#include "base/progress.h"

typedef struct {
    char *folder, *archive;
    char *id; /* letters and digits that stand for this very archive; NULL while there is none */
} cache_entry;

/* `about` says everything that decides the content. */
void cache_entry_init(cache_entry *out, const char *state_folder, const cJSON *about);
void cache_entry_free(cache_entry *e);

/* Sets `id` if the entry is whole, and then counts as a use. */
bool cache_entry_find(cache_entry *e);
/* Waits for the entry's lock, and returns it as a descriptor, or -1. */
int cache_entry_lock(const cache_entry *e, progress *waiter, error *err);
/* With the lock held: clears what a dead broker left, and records `about` for listings. */
bool cache_entry_prepare(const cache_entry *e, const cJSON *about, error *err);

/* Each entry's `about` with its `id`, `size` and `last_used`, the most recently used first. */
cJSON *cache_list(const char *state_folder);
/* Removes what has not been used for `idle_seconds`, and then the oldest past `most_bytes`.
 * Returns the rows of those. */
cJSON *cache_prune(const char *state_folder, time_t idle_seconds, uint64_t most_bytes);
