/* A session on disk: a folder with session.json and, once it has been saved, work.tar.
 * docs/sessions.md describes the format, which every later version must open. */
#pragma once

#include <time.h>

#include "broker/plan.h"

typedef struct {
    char *name, *principal;
    session_binding binding;
    time_t last_used;
    time_t lost_at; /* when its last sandbox was found to have gone, or 0 */
    uint64_t keep_ms, disk_limit, disk_bytes;
    /* Set while a sandbox holds files that are newer than work.tar. */
    char *sandbox_id, *backend, *engine;
} session_record;

void session_record_free(session_record *r);

char *session_archive_path(const char *folder);

/* ERROR_NOT_FOUND where there is no such session. */
bool session_record_read(session_record *out, const char *folder, error *err);
bool session_record_write(const session_record *r, const char *folder, error *err);
bool session_record_has_expired(const session_record *r);
