/* The API key, and keeping it out of everything but the request's header. */
#pragma once

#include "base/json.h"

/* Returns the value of `variable`, which the caller frees, or NULL if it is blank. The variable
 * and any other that holds the same secret leave the environment, so that no child inherits it. */
char *secret_withdraw(const char *variable);

/* `key` may be NULL in each of these. So short a key as "none" is a placeholder for a server that
 * checks none, and is not looked for: hiding it would garble ordinary text. */
bool secret_is_in(const char *key, bytes data);
/* The caller frees the result. */
char *secret_hide(const char *key, const char *text);
/* In every string at or beneath `value`. */
void secret_hide_within(const char *key, cJSON *value);
/* Fails if a file at or beneath `path` holds the key. */
bool secret_check_files(const char *key, const char *path, error *err);
