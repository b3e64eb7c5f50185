/* A sandbox's /work as a plain tar file. */
#pragma once

#include "broker/sandbox.h"

/* Where an archive goes, in pieces of at most FRAME_CHUNK. */
typedef struct {
    bool (*write)(void *context, bytes data, error *err);
    void *context;
} tar_output;

/* The most that the archive of a /work of `disk` bytes may come to. Only sparse files can pass it.
 */
uint64_t tarball_most_bytes(uint64_t disk);

bool tarball_pack(const tar_output *out, sandbox *s, uint64_t most, error *err);
/* Replaces `path` whole or not at all. The sandbox's programs are stopped meanwhile. */
bool tarball_save(const char *path, sandbox *s, uint64_t most, error *err);

/* Both read `fd` from its start. Devices and pipes are left out. */
bool tarball_check(int fd, uint64_t most, error *err);
bool tarball_unpack(sandbox *s, int fd, error *err);
