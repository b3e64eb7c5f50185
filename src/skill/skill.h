/* Skills: reviewed scripts, pinned by the hashes of their files and image. See docs/skills.md. */
#pragma once

#include "client/client.h"

#define SKILL_MOST_INPUT (16 * MIB)

/* Pins what `folder` now holds, to run under the profile `reference` (NULL for the default), and
 * returns the record. It replaces an earlier skill of that name only if that came from the same
 * folder. */
cJSON *skill_add(const char *folder, const char *reference, error *err);

/* Verifies the skill and `input`, and runs it. `hooks` gives the call's cancel_fd, context and
 * callbacks. Always returns a result object; if its status is `ok`, `output` is the skill's JSON.
 */
cJSON *skill_run(client *c, const cJSON *record, const cJSON *input, const client_call *hooks);
