/* Files that the build puts into a program; see ctrun_embed in cmake/Targets.cmake. */
#pragma once

#include "base/buffer.h"

/* A table of these ends in a row with no name. Each content is followed by a NUL. */
typedef struct {
    const char *name;
    bytes content;
} embedded_file;

const embedded_file *embedded_find(const embedded_file *table, const char *name);
