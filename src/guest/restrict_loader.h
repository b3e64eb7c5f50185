/* Keeps the ELF loader from being run by hand.
 *
 * Landlock must let the loader execute, or no dynamic program would start, and `ld.so FILE` runs
 * any file that it can read. But a loader calls set_tid_address before it runs a byte of what it
 * has loaded, and by then exec has settled which file the process is. So that call waits for a
 * thread of the guest, which kills a process that is the loader itself. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* Covers every process that the calling thread starts from now on. */
bool loader_guard_start(pid_t *thread_out, const strlist *loaders, error *err);
