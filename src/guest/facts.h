/* What the kernel enforces on this sandbox, found by looking. */
#pragma once

#include "base/buffer.h"
#include "guest/guest.h"

/* Appends fields of READY. Each is present only where its protection holds, except the lists
 * `writable` and `interface`, which name what is open. */
void facts_gather(buffer *out, const guest *g);

/* The tmpfs mounts, each with the name of its limit. The last has no path. */
typedef struct {
    const char *limit, *path;
} capped_folder;
extern const capped_folder capped_folders[];
