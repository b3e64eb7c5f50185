/* What one call used. The cgroup's counters are the truth where the call has had the sandbox to
 * itself; elsewhere the figures are those of its own process and the children that it waited for.
 */
#pragma once

#include "guest/guest.h"

typedef struct {
    bool alone; /* no other call runs here at the same time */
    bool first; /* nor has one before */
    uint64_t started_us, next_sample;
    uint64_t cgroup_cpu_us, own_cpu_us, oom_kills, other_pids, pids_peak; /* at the start */
    uint64_t peak_threads;
} usage;

/* `waiting` is the process that is about to get the call, or NULL if it has yet to start. */
void usage_start(usage *u, const guest *g, const child *waiting);
void usage_advance(usage *u, guest *g, const child *c);
/* Appends fields of EXITED. */
void usage_report(buffer *out, const usage *u, const guest *g, const child *c);
