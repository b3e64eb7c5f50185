/* What a sandbox may use, and the places that every sandbox has. */
#pragma once

#include <stdint.h>

#define SANDBOX_WORK "/work"
#define SANDBOX_HOME "/tmp/home"
#define SANDBOX_HOSTNAME "sandbox"
/* The text of /etc/hosts. */
#define SANDBOX_HOSTS "127.0.0.1 localhost " SANDBOX_HOSTNAME "\n::1 localhost\n"
/* The guest's proxy on the sandbox's own loopback interface. */
#define SANDBOX_PROXY_PORT 3128
#define SANDBOX_PROXY_URL "http://127.0.0.1:3128"

/* The user of a container, and of root's process sandboxes, so that one chown serves a listed
 * folder at every tier. */
enum { SANDBOX_UID = 65532 };

/* Sizes are in bytes. */
typedef struct {
    uint64_t timeout_ms;
    uint64_t compile_timeout_ms;
    uint64_t memory;
    uint64_t millicpus;
    uint64_t pids;
    uint64_t disk; /* /work */
    uint64_t tmp;  /* /tmp */
    uint64_t shm;  /* /dev/shm */
    uint64_t file_size;
    uint64_t output;  /* past this the run ends */
    uint64_t capture; /* what a result keeps of each stream */
} resource_limits;
