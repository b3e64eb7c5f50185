/* What a shell is offered. The first line says which of the host's paths fit: `files`, `folders` or
 * `none`. Each later line is a candidate, then perhaps a tab and what it means. */
#pragma once

#include "base/json.h"

/* Begins the answer with what fits a name from a usage line, such as "PROFILE|FILE" or
 * "never|always". NULL fits nothing. */
void values_begin(const char *placeholder);
/* `meaning` may be NULL. */
void values_offer(const char *candidate, const char *meaning);

/* What `ctrun WORDS LAST` prints, or NULL. */
cJSON *values_ask_ctrun(const strlist *words, const char *last);
