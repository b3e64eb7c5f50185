/* The text of JSON, before cJSON has it or after cJSON has refused it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Finds what cJSON would cut silently or recurse into, and more values than `most_values`. */
bool json_syntax_check(bytes text, size_t most_values, error *err);

/* Where the quote is that ends the string whose inside starts at `text[at]`, or else the end. */
size_t json_syntax_string_end(bytes text, size_t at);

/* Appends up to `most` bytes of `text`, less what lies within its inner lists and objects. */
void json_syntax_outline(buffer *out, bytes text, size_t most);

/* Fails with the likely cause of a fault near `text[at]`. It never quotes the text. */
bool json_syntax_explain(bytes text, size_t at, error *err);
