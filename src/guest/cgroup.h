/* The sandbox's own cgroup, v1 or v2, as seen from inside. */
#pragma once

#include <stdbool.h>

#include "guest/kernel_file.h"

typedef enum {
    CGROUP_MEMORY_LIMIT,
    CGROUP_SWAP_LIMIT, /* on top of the memory */
    CGROUP_MILLICPUS,
    CGROUP_PIDS_LIMIT,
    CGROUP_MEMORY_PEAK,
    CGROUP_OOM_KILLS,
    CGROUP_CPU_US,
    CGROUP_PIDS,
    CGROUP_PIDS_PEAK,
    CGROUP_READINGS,
} cgroup_reading;

/* The files stay open, since every run reads some. `{0}` is no cgroup at all. */
typedef struct {
    enum { CGROUP_NONE, CGROUP_V1, CGROUP_V2 } version;
    int files[CGROUP_READINGS];
    int cpu_period;
} cgroup;

void cgroup_open(cgroup *out);
/* KERNEL_UNKNOWN where the kernel does not say, and for a limit that is not set. */
uint64_t cgroup_read(const cgroup *c, cgroup_reading reading);
