/* What an engine is and what it can enforce, by its own account. */
#pragma once

#include "backend/docker/engine.h"

typedef enum {
    SECCOMP_UNSUPPORTED,
    SECCOMP_STOCK,  /* the engine's own profile, or none unless a container asks */
    SECCOMP_CUSTOM, /* a profile that its operator chose */
} seccomp_support;

/* `{0}` is an engine that nothing is known of. */
typedef struct {
    engine_contact contact;
    cJSON *info; /* the answer to /info */
    uint64_t cpus;
    seccomp_support seccomp;
    bool is_rootless;
} engine_traits;

bool engine_traits_read(engine_traits *out, engine *e, error *err);
void engine_traits_free(engine_traits *t);

/* The caps that take a cgroup. The table ends in a row with no name. */
typedef struct {
    const char *name;
    const char *request_key; /* in a container's HostConfig */
    const char *info_key;
} engine_cap;

extern const engine_cap engine_caps[];

#define ROOTLESS_REMEDY                                                                   \
    "a rootless engine needs cgroup v2, and `Delegate=cpu memory pids` in a drop-in for " \
    "systemd's user@.service"

bool engine_traits_enforce(const engine_traits *t, const engine_cap *cap);
/* A NULL runtime is the engine's default. */
bool engine_traits_is_gvisor(const engine_traits *t, const char *runtime);
