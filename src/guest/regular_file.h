/* Reading a file whose place the code controls. */
#pragma once

#include "base/buffer.h"

/* -1 if `path` is a link, a pipe or the like, or cannot be read. */
int open_regular_file(const char *path);
/* False in the same cases, and if it has more than `most` bytes. */
bool read_regular_file(buffer *out, const char *path, size_t most);
