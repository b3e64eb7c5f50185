/* JSON that passes through ctrun unchanged. cJSON keeps a number as a double and prints it rounded,
 * so here each is a cJSON_Raw that holds its own text, with `valuedouble` still set. */
#pragma once

#include "base/json.h"

/* As json_parse_input, and numbers and strings must be as RFC 8259 has them. */
cJSON *verbatim_parse(bytes text, error *err);

/* True for cJSON's own numbers too. */
bool verbatim_is_number(const cJSON *value);
