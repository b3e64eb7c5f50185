/* Where an image is read through FUSE, each sandbox has a page cache of its own, and loading a
 * language's tools takes longer than running them. So one that waits in the pool first runs its
 * language's sample, and is then wiped. */
#pragma once

#include "broker/sandbox.h"

/* True if the sandbox is as good as new, whatever became of the sample. */
bool rehearse(sandbox *s, error *err);
