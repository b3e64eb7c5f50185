/* The person's side of the queue that approval_await (policy/policy.h) waits on. */
#pragma once

#include "base/json.h"

/* An array of the questions that still wait, oldest first, each with its `id`, `asked` and
 * `expires`. */
cJSON *approvals_list(const char *state_folder, error *err);
/* One of those; ERROR_NOT_FOUND if it no longer waits. */
cJSON *approvals_find(const char *state_folder, const char *id, error *err);
bool approvals_answer(const char *state_folder, const char *id, bool allow, error *err);
