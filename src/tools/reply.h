/* The result of a tool, cut to what a model can take in: {content, structuredContent, isError}.
 * The first block of `content` is text, and any others are images. The caller deletes each. */
#pragma once

#include "base/json.h"

#define REPLY_MOST_TEXT (16 * KIB)
/* Of the base64 of all of a reply's images. */
#define REPLY_MOST_IMAGE_BYTES (4 * MIB)

/* Takes over `structured`, which may be NULL. */
cJSON *reply_new(const char *text, cJSON *structured);
cJSON *reply_error(const error *err);
/* From the broker's result of a run. */
cJSON *reply_from_run(const cJSON *result);

/* Adds image content, unless the data is of a kind that models do not take. */
bool reply_add_image(cJSON *reply, const char *base64);

/* The head and tail of `text` in about `most` bytes. It stands for `true_size` bytes, if that is
 * more than its own. The caller frees the result. */
char *reply_shorten(const char *text, uint64_t true_size, size_t most);
/* The start of the UTF-8 character that `text[at]` is part of. */
size_t reply_character_start(const char *text, size_t at);
