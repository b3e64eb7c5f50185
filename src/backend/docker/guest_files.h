/* What ctrun brings into every image: the guest, and the files that name its user and host. They
 * travel in a volume, so the engine need not see any path of this machine. */
#pragma once

#include "backend/docker/volume.h"

/* Adds their mounts to `request`, filling the volume first if need be. */
bool guest_files_mount(cJSON *request, engine *e, const backend_identity *identity, error *err);
