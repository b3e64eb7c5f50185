/* Files and folders as frames: an ENTRY for each, a file's CONTENT up to an empty one, and
 * TREE_END after the last. wire/tree_source.h makes them and wire/tree_sink.h unpacks them. */
#pragma once

#include "wire/frame.h"

typedef enum { ENTRY_FILE, ENTRY_FOLDER, ENTRY_LINK, ENTRY_HARD_LINK } entry_type;

/* In place of a mode: that of the file being replaced, or else 0644. */
enum { ENTRY_USUAL_MODE = 01000 };

typedef struct {
    entry_type type;
    const char *path;
    const char *target; /* of a link; for a hard link, the path of an earlier entry */
    mode_t mode;        /* permission bits */
    uint64_t size;      /* 0 for a stream of unknown length */
    uint64_t mtime_ns;  /* 0 for the time of unpacking */
} tree_entry;

/* The fields of an ENTRY frame, and the whole frame. */
void tree_entry_write(buffer *fields, const tree_entry *entry);
void tree_entry_put(buffer *out, uint32_t channel, const tree_entry *entry);
/* The strings point into `payload`. Setuid, setgid and sticky bits are dropped. */
bool tree_entry_read(tree_entry *out, bytes payload, error *err);

/* "./a/b/" is "a/b", and "." is "". The caller frees it. */
char *tree_path_tidy(const char *path);
/* Whether `path` is relative and has no empty, "." or ".." part. */
bool tree_path_is_clean(const char *path);
