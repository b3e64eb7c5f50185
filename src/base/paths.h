/* Where ctrun keeps things. CTRUN_HOME moves the first three under one folder.
 * Each result is an absolute path that the caller frees; none is created. */
#pragma once

#include "base/error.h"

/* $XDG_CONFIG_HOME/ctrun: config.yaml, languages.yaml, profiles/. */
char *paths_config(void);
/* $XDG_STATE_HOME/ctrun: the audit log, saved sessions. */
char *paths_state(void);
/* The brokers' sockets. It depends on the user alone, since callers' environments differ. */
char *paths_runtime(void);
/* That folder, opened, provided that only this user can write to it; or -1. */
int paths_open_runtime(bool creating, error *err);

/* Whether a profile's reference is a file's path, as against a name. */
bool paths_is_profile_file(const char *reference);

char *paths_home(void);
/* Not a path: the user's name, or else the uid. */
char *paths_user(void);
/* One of ctrun's helper programs, such as "ctrund", found from the running one. */
char *paths_program(const char *name);
