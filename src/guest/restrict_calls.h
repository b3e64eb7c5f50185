/* The system calls that a sandbox refuses. Each function adds its rules to a filter. */
#pragma once

#include <sys/types.h>

#include "guest/restrict_filter.h"

/* What no sandbox needs, and what would widen its reach into the kernel. */
void refuse_dangerous_calls(filter *f);
/* A process of the same user may lower another's rlimits through any of its threads. */
void refuse_limiting(filter *f, pid_t thread);
/* Keeps from PID 1 the two signals that it cannot block, as Linux would, and refuses what would let
 * one job reach the next. */
void close_gvisor_gaps(filter *f);
/* Threads are still allowed. */
void refuse_new_processes(filter *f);
/* Landlock does not see a program that has no path. */
void refuse_executable_memory_files(filter *f);
/* Leaves connected pairs, which cannot be aimed at a path. */
void refuse_unix_sockets(filter *f);
/* RLIMIT_DATA does not count shared memory. */
void refuse_shared_memory_above(filter *f, uint64_t size);
