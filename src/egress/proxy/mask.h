/* Keeps a key out of a stream, however the stream is cut into pieces. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* `{0}` hides nothing. */
typedef struct {
    strlist spellings;
    size_t longest;
    buffer held; /* may be the start of a key */
} mask;

/* Hides `key` as it is, and as URLs and JSON escape it. It must have no control characters. */
void mask_add(mask *m, const char *key);
void mask_free(mask *m);

/* Appends to `out` as much as is safe to pass on, with a `*` for each byte of a key. */
void mask_feed(mask *m, buffer *out, bytes piece);
/* Appends the rest, at the end of the stream. */
void mask_flush(mask *m, buffer *out);
