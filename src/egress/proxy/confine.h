/* What is left to a worker, should a sandbox find a flaw in it: TCP and DNS, and reading the
 * system's own files. It cannot open a Unix socket, and so cannot reach the engine or the broker;
 * nor can it write a file, start a program, or touch another process. */
#pragma once

#include <sys/types.h>

#include "egress/proxy/proxy.h"

/* Does the slow part once, ahead of all workers: appends a seccomp program to `out`. */
bool confine_prepare(buffer *out, error *err);

/* Has the kernel kill this process, whatever it is waiting for, when its parent `server` exits or
 * the other end of the socket `lifeline` is closed. */
bool confine_lifetime(pid_t server, int lifeline, error *err);
/* Must come before the first byte is read from the sandbox. */
bool confine_worker(const buffer *filter, const proxy *p, error *err);
