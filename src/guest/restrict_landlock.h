/* Landlock: which files may be executed, and which Unix sockets may be reached. */
#pragma once

#include "base/error.h"
#include "guest/restrict_programs.h"

/* Whether this kernel can keep a sandbox from the sockets that were made outside it. */
bool landlock_covers_sockets(void);

/* Unless `programs` is NULL, nothing else will execute. With `own_sockets_only`, which needs
 * landlock_covers_sockets, no socket from outside can be reached by its path. */
bool landlock_confine(const program_set *programs, bool own_sockets_only, error *err);
