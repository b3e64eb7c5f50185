/* ctrun's own words about a call. They are gathered in the result's `notices`, and without --json
 * they go to stderr. */
#pragma once

#include "base/json.h"
#include "wire/tree_sink.h"

void remark_on_outputs(cJSON *result, const tree_sink *outputs);
void remark_on_discarded_files(cJSON *result);
/* Looks in the end of the program's stderr for a file or module that exists on the host. `script`
 * may be NULL. */
void remark_on_missing_files(cJSON *result, bytes last_stderr, const char *script);

/* Prints the result, or its notices and its error, and returns ctrun's exit code. */
int remarks_conclude(const cJSON *result, bool as_json);
