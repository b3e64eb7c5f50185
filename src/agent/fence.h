/* Fenced code blocks in Markdown: how a model without tools asks for a run. */
#pragma once

#include "base/json.h"

/* `[{"language", "code"}]`, with `language` in lower case. A block with no language is left out,
 * and so is one that is never closed, since half a program may do what the whole would not. */
cJSON *fence_find_all(const char *text);
