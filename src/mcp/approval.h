/* The broker's question about a high risk as a form for a person, and the person's answer. */
#pragma once

#include "base/json.h"

/* The parameters of elicitation/create. The caller deletes them. */
cJSON *approval_form(const cJSON *question, const cJSON *arguments);

/* Anything but a ticked box is a no. `answer` may be NULL. */
bool approval_is_given(const cJSON *answer);
