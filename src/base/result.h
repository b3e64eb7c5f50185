/* The result object that every call ends in; docs/results.md has its keys. */
#pragma once

#include "base/json.h"

/* A result with every key at its empty value and the status `ok`. */
cJSON *result_new(void);

/* Sets `status` and `error`. ERROR_DENIED and ERROR_CANCELLED have statuses of their own. */
void result_set_error(cJSON *result, const error *err);
cJSON *result_from_error(const error *err);

void result_add_notice(cJSON *result, const char *line);

/* True unless the result holds an `error`, which is then copied to `err`. */
bool result_check(const cJSON *result, error *err);

/* As a RESULT frame holds it: the JSON, and then the text of each stream behind a NUL, so that
 * output is escaped only once, by the front end. Packing empties the result's streams. */
void result_pack(buffer *out, cJSON *result);
cJSON *result_unpack(bytes packed, error *err);

/* The exit code of `ctrun` for this result. */
int result_exit_code(const cJSON *result);
