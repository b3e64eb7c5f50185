/* The request that creates a container: the one place that says how a sandbox is confined. */
#pragma once

#include "backend/backend.h"
#include "backend/docker/traits.h"

#define GUEST_FOLDER "/.ctrun"
#define GUEST_NAME "ctrun-guest"
#define GUEST_PATH GUEST_FOLDER "/" GUEST_NAME
#define SECCOMP_FILE "seccomp.json"

/* A container that runs `program` with no arguments and no network, whatever the image says. */
cJSON *request_new(const char *image, const char *program);

/* Adds a mount of type "bind", "volume" or "tmpfs", and returns it. */
cJSON *request_mount(cJSON *request, const char *type, const char *source, const char *target,
                     bool writable);

/* Asks for all three standard streams; an exec takes the same keys. */
void request_attach(cJSON *request);

/* Adds everything that `c` asks for. */
void request_confine(cJSON *request, const confinement *c, const engine_traits *traits);

bytes request_seccomp_profile(void);
/* Adds that profile, where the engine would otherwise use its stock one. Podman reads it from
 * SECCOMP_FILE in `folder`, on its own machine. A command line too can take a profile only as a
 * file, so this is apart from the rest. */
void request_filter_syscalls(cJSON *request, const engine_traits *traits, const char *folder);

/* Appends the paths that `image`, as the engine describes it, declares as volumes and that
 * `request` has no mount for. The engine would make each a writable place with no cap. */
void request_exposed_volumes(strlist *out, const cJSON *request, const cJSON *image);
