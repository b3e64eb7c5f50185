/* What the guest adds to its back end's confinement: seccomp, Landlock and rlimits. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* Runs once, in the guest itself, with the fields of HELLO. Every later process inherits the
 * result. It appends to `facts`, the fields of READY, what now holds. Where programs are
 * restricted, it leaves a second thread running, which takes no signals. */
bool restrict_guest(bytes hello, bool on_gvisor, buffer *facts, error *err);

/* For a sandbox whose cgroup has no pids cap, and which has a uid to itself. It appends the fact.
 */
void restrict_processes(uint64_t most, buffer *facts);

/* Runs between fork and exec. False with errno set. */
bool restrict_child(void);
