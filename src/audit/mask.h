/* Keeps secrets out of the text that a record quotes. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* At most `characters` of `text`, as plain UTF-8, with "***" for each secret. `variables`, which
 * may be NULL, are NAME=VALUE pairs whose values are secrets. The caller frees the result. */
char *mask_and_cut(bytes text, const strlist *variables, size_t characters);
