/* The lines of a stream, one at a time and as soon as each is whole. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* Set the first four members, and leave the rest zero. */
typedef struct {
    int fd;
    int stop_fd; /* once it is readable, there are no more lines */
    const char *name;
    size_t longest;

    buffer unread;
    uint64_t count;
    bool ended;
} line_reader;

void line_reader_free(line_reader *r);

typedef struct {
    buffer text;
    uint64_t number;
    uint64_t span; /* the bytes of the file that it accounts for */
    bool too_long; /* and so its text is missing */
} line;

void line_free(line *l);

typedef enum { LINE_TAKEN, LINE_END, LINE_FAILED } line_status;

/* Skips blank lines. */
line_status line_next(line *out, line_reader *r, error *err);
