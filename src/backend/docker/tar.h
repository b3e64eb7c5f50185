/* Small tar archives in memory, which is how files reach the engine. */
#pragma once

#include "base/buffer.h"

typedef struct {
    const char *name;
    mode_t mode;
    bytes content;
} tar_file;

/* The files belong to root and have no dates, so the same files give the same bytes. */
void tar_pack(buffer *out, const tar_file *files, size_t count);
