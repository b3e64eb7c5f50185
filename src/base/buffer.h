/* Runs of bytes: borrowed (`bytes`) and owned (`buffer`). */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/memory.h"

typedef struct {
    const char *data;
    size_t size;
} bytes;

/* NULL gives no bytes. */
bytes bytes_of(const char *text);
bool bytes_equal(bytes a, bytes b);

/* A queue that grows at the back and is consumed from the front. `{0}` is an empty one. */
typedef struct {
    char *data; /* the first byte not yet consumed; a NUL follows the last */
    size_t size;
    size_t consumed; /* bytes of the allocation that lie before `data` */
    size_t capacity;
} buffer;

void buffer_free(buffer *b);
bytes buffer_bytes(const buffer *b);
/* Never NULL. */
const char *buffer_text(const buffer *b);
/* The caller frees the result; the buffer is left empty. */
char *buffer_take_text(buffer *b);

void buffer_append(buffer *b, const void *data, size_t size);
void buffer_append_text(buffer *b, const char *text);
PRINTF(2, 3) void buffer_printf(buffer *b, const char *format, ...);
PRINTF(2, 0) void buffer_vprintf(buffer *b, const char *format, va_list arguments);

/* Room for `size` more bytes at the back; buffer_commit says how many were filled. */
char *buffer_reserve(buffer *b, size_t size);
void buffer_commit(buffer *b, size_t size);

/* Drops bytes from the front. They stay readable until the buffer next grows. */
void buffer_consume(buffer *b, size_t size);
void buffer_truncate(buffer *b, size_t size);
/* Gives back the memory of a large buffer that is empty. */
void buffer_trim(buffer *b);

/* One read(2) of at most `most` bytes onto the back. */
ssize_t buffer_read(buffer *b, int fd, size_t most);
/* Writes and consumes as much as `fd` takes. False, with errno set, on an error but EAGAIN. */
bool buffer_flush(buffer *b, int fd);
