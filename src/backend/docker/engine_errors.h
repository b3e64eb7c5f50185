/* What goes wrong with an engine, in words that say what to do. Each `engine_fail` returns false.
 */
#pragma once

#include "backend/docker/route.h"

#define WITHOUT_ENGINE "or use a profile that needs no engine, such as -p chatbot"

/* `number` is an errno. */
bool engine_fail_to_connect(error *err, const route *r, int number);
bool engine_fail_to_hear(error *err, const route *r, const char *cause);
/* From the engine's own message. */
bool engine_fail_as_told(error *err, long status, const char *message);
