/* Showing what the model says and does. None of it is trusted, so controls are escaped. */
#pragma once

#include "base/json.h"

/* Keeps line breaks and tabs, and puts `prefix` before each line. */
void display_text(FILE *to, const char *prefix, const char *text);
/* These two go to stderr, shortened. */
void display_call(const char *tool, const cJSON *arguments);
void display_result(const char *text);
