/* How a container differs where its runtime is gVisor. Its cgroup then holds gVisor itself, which
 * dies as a whole at a cap, and the guest cannot see that cgroup. */
#pragma once

#include "backend/backend.h"
#include "backend/docker/traits.h"

/* Leaves `request` as it is unless its runtime is gVisor. There it has the guest keep the caps on
 * memory and pids, makes room for gVisor in the cgroup's, and starts the guest as guest/gvisor.h
 * needs. */
void gvisor_adapt(cJSON *request, const resource_limits *limits, const engine_traits *traits);

/* Whether the container is gVisor's, and the engine can enforce each cap and has recorded it as it
 * is in `asked`, a HostConfig. */
bool gvisor_vouches(engine *e, const char *id, const cJSON *asked);

/* Whether the engine has seen the container pass its memory cap. A "no" takes a second or two. */
bool gvisor_ran_out_of_memory(engine *e, const char *id);
