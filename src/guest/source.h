/* A call's source file. It lies in the working folder while the call lasts, so that it finds its
 * neighbours as it would on the host, and it never replaces a file that is there. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    char *argument; /* how a program that runs in the working folder names it */
    char *created;  /* what to remove afterwards; NULL if the same file was there already */
    bytes code;
} source;

/* `name` is absolute or relative to `folder`. `serial` tells this call from those beside it.
 * `code` must outlast the source. */
bool source_place(source *out, const char *folder, const char *name, bytes code, uint32_t serial,
                  error *err);
/* Whether the file that it created is still there, with nothing but the code. */
bool source_is_intact(const source *s);
void source_remove(source *s);
