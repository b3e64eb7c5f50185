/* Asking a person on the terminal, never on stdin: stdin belongs to the code, or to an agent. */
#pragma once

#include "base/json.h"

/* Whether this process is in the foreground of a terminal. */
bool approval_prompt_is_possible(void);

/* Fits `client_call.on_approval`, and ignores `context`. Anything but a yes in time is a no. */
bool approval_prompt(void *context, const cJSON *question);
