/* Whole files, folders and paths. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* Appends all of `fd` or `path` to `out`. More than `most` bytes is ERROR_TOO_LARGE. */
bool file_read_fd(buffer *out, int fd, const char *name, size_t most, error *err);
bool file_read(buffer *out, const char *path, size_t most, error *err);

/* Writes all of `data`, waiting if `fd` is non-blocking. False with errno set. */
bool file_write_all(int fd, bytes data);

/* Appends to a regular file, leaving holes for pages of zeros. file_end_sparse completes it. */
bool file_write_sparse(int fd, bytes data);
bool file_end_sparse(int fd);

/* A file that replaces `path` whole or not at all, and that only its owner can read. */
typedef struct {
    int fd;
    char *path, *temporary;
} file_draft;

bool file_draft_open(file_draft *out, const char *path, error *err);
/* Syncs the draft and puts it in place. */
bool file_draft_commit(file_draft *draft, error *err);
/* Removes a draft that was not committed. */
void file_draft_free(file_draft *draft);
/* Removes the drafts that a killed writer left. No other may be writing in `folder`. */
void file_drafts_discard(int folder);
bool file_replace(const char *path, bytes content, error *err);

/* An empty file with no name, on the disk of `folder`; -1 with errno set. */
int file_open_spool(const char *folder);

/* Like `mkdir -p`. */
bool folder_make(const char *path, mode_t mode, error *err);
/* Appends the names in a folder, less "." and "..". False with errno set. */
bool folder_list(strlist *out, int parent, const char *path);
/* Like `rm -rf`, whatever the modes of the folders; links are not followed. */
bool folder_remove(int parent, const char *path);

/* `path` if it is absolute, else `folder`/`path`. The caller frees it. */
char *path_join(const char *folder, const char *path);
/* The same, from the current folder. */
char *path_absolute(const char *path);
/* The part of `path` below `folder` ("" if they are equal), or NULL. Both must be resolved. */
const char *path_beneath(const char *path, const char *folder);

/* Makes `folder`, which must outlast the process, the current one for good. */
void folder_settle_in(const char *folder);
/* The same file, named from that folder if it lies within. Where the root is on FUSE, each path
 * that is walked from there costs a round trip to the daemon. */
const char *path_shortcut(const char *path);

bool fd_set_nonblocking(int fd);
