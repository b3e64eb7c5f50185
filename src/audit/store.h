/* The log's folder: the current file, the rotated ones, and the head, which names the last record
 * so that the chain outlasts a rotation and a cut-off end shows. */
#pragma once

#include "audit/record.h"

#define STORE_CURRENT "audit.jsonl"
#define STORE_HEAD "head"
#define STORE_FILE_SIZE (64 * MIB)

/* The caller frees it. */
char *store_folder(const char *state_folder);

/* The open folder, locked against other threads and processes. */
typedef struct {
    const char *path;
    int fd;
} store;

/* `operation` is LOCK_SH or LOCK_EX. False with errno set. */
bool store_lock(store *out, const char *path, int operation);
void store_free(store *s);

/* The log's files, oldest first, whatever a rotation has appended to their names. */
bool store_list(strlist *out, const store *s, error *err);

typedef struct {
    chain_link link;
    uint64_t inode, size; /* of the current file, once that record was in it */
} store_head;

/* A head that cannot be read is the chain's origin, and gives false. */
bool store_read_head(store_head *out, int fd);
bool store_write_head(int fd, const store_head *head);

/* Takes a file's lines one at a time, in flat memory. */
typedef struct {
    buffer pending;
    uint64_t number; /* of the last line taken */
} log_reader;

typedef enum { LINE_WHOLE, LINE_UNFINISHED, LINE_NONE, LINE_ERROR } line_status;

/* The line, without its newline, lasts until the next call. An unfinished one is not consumed, so
 * that it can be taken once the file has grown. One that is too long for a record comes in pieces.
 */
line_status log_reader_next(log_reader *r, bytes *line, int fd);
void log_reader_free(log_reader *r);
