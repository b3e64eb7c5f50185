/* Reads files as tree frames, a piece at a time, so that an event loop can drive it. */
#pragma once

#include "wire/tree.h"

typedef struct tree_source tree_source;

typedef enum {
    TREE_SHALLOW = 1,     /* the folder's own entries, not those of its subfolders */
    TREE_NO_CONTENT = 2,  /* entries alone, for a listing */
    TREE_FILE_ONLY = 4,   /* a folder is ERROR_IS_DIRECTORY */
    TREE_NO_FOLLOW = 8,   /* a link that was named is sent as a link, as those beneath it are */
    TREE_IF_PRESENT = 16, /* what has gone, or is not a file, folder or link, is left out */
    TREE_UNLOCK = 32,     /* a rescue: modes do not stop it, and paths past PATH_MAX are left out */
    TREE_HARD_LINKS = 64, /* hard links are kept, so that the copy fits where the original did */
} tree_flags;

tree_source *tree_source_new(void);
void tree_source_free(tree_source *source);
DEFINE_OWNED(tree_source, tree_source_free)

/* Each adds something that will arrive as `name`. An empty name stands for a folder's contents.
 * Devices, sockets and pipes within a folder are left out. */
void tree_source_add_path(tree_source *source, const char *name, const char *path, unsigned flags);
/* `content` is copied. */
void tree_source_add_bytes(tree_source *source, const char *name, bytes content, mode_t mode);
/* Takes over `fd` and reads it to its end. */
void tree_source_add_stream(tree_source *source, const char *name, int fd);

/* Appends the next few frames, the last of which is TREE_END. */
bool tree_source_next(tree_source *source, buffer *out, uint32_t channel, error *err);
bool tree_source_done(const tree_source *source);
