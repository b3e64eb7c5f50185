/* A user namespace maps the sandbox's user to whoever starts bubblewrap, so root must not. These
 * change the calling process for good, and do nothing for any other user. */
#pragma once

#include "base/error.h"

/* Becomes a user who owns nothing. */
bool unroot(error *err);

/* The same, in order to run bubblewrap's `command`. It first mounts the sources of --bind and
 * --ro-bind where that user can reach them, and points the options there. */
bool unroot_for(char **command, error *err);
