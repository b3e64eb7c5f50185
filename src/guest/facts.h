/* What the kernel enforces on this sandbox, found by looking. */
#pragma once

#include "base/buffer.h"
#include "guest/guest.h"

/* Appends fields of READY. Each is present only where its protection holds, except the lists
 * `writable` and `interface`, which name what is open. */
void facts_gather(buffer *out, const guest *g);
