/* Reading a file whose place the code controls. */
#pragma once

#include "base/buffer.h"

/* False if `path` is a link, a pipe or the like, cannot be read, or has more than `most` bytes. */
bool read_regular_file(buffer *out, const char *path, size_t most);
