/* Holds a sandbox that has no cgroup to its memory cap as a whole, since rlimits bind only each
 * process. It adds up the processes and files at intervals, and past the cap does as the kernel
 * would: it kills the largest processes. */
#pragma once

#include <sys/types.h>

#include "guest/poller.h"

typedef struct {
    uint64_t memory; /* the cap, or 0 where the kernel keeps it */
    bool on_gvisor;
    uint64_t last_round, kills;
    pid_t victim; /* the latest */
    /* Under gVisor: the most that the sandbox has held, and how long it cannot reach the cap. */
    uint64_t peak, safe_ms;
} warden;

/* Code may be running in a call, or in the background of a session. */
void warden_advance(warden *w, poller *p, bool in_call, bool in_session);
