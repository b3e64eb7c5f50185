/* A user namespace maps the sandbox's user to whoever starts bubblewrap, so root must not. Both
 * functions change the calling process for good, and do nothing for any other user. */
#pragma once

#include "base/error.h"

/* Mounts the sources of `command`'s --bind and --ro-bind options where the user nobody can reach
 * them, and points the options there. Their own permissions still apply. */
bool unroot_stage_mounts(char **command, error *err);

/* Becomes the user nobody. */
bool unroot(error *err);
