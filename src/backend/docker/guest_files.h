/* What ctrun brings into every image: the guest, the files that name its user and host, and the
 * seccomp profile. They travel in a volume, so the engine need not see any path of this machine. */
#pragma once

#include "backend/docker/traits.h"
#include "backend/docker/volume.h"

/* Adds them to `request`, filling the volume first if need be. */
bool guest_files_mount(cJSON *request, engine *e, const engine_traits *traits,
                       const backend_identity *identity, error *err);
