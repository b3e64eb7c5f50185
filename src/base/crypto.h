/* Digests and base64, from libcrypto. `ctrun` itself must not call these: loading the library
 * takes as long as a warm run. */
#pragma once

#include "base/buffer.h"

typedef struct {
    char hex[65];
} sha256_digest;

sha256_digest sha256_of(bytes data);

/* Padded, on one line. The caller frees it. */
char *base64_encode(bytes data);
/* Appends to `out`; false if `text` is not padded base64. */
bool base64_decode(buffer *out, const char *text);
