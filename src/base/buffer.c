#include "base/buffer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bytes bytes_of(const char *text)
{
    return (bytes){text, text ? strlen(text) : 0};
}

bool bytes_equal(bytes a, bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

void buffer_free(buffer *b)
{
    if (b->data)
        free(b->data - b->consumed);
    *b = (buffer){0};
}

bytes buffer_bytes(const buffer *b)
{
    return (bytes){buffer_text(b), b->size};
}

const char *buffer_text(const buffer *b)
{
    return b->data ? b->data : "";
}

char *buffer_take_text(buffer *b)
{
    char *text = b->data && b->consumed == 0 ? xreallocarray(take(b->data), b->size + 1, 1)
                                             : xstrndup(b->data, b->size);
    buffer_free(b);
    return text;
}

char *buffer_reserve(buffer *b, size_t size)
{
    /* Moving only once half has been consumed keeps the cost per byte constant. */
    if (b->consumed > 0 && b->consumed >= b->size) {
        b->data = memmove(b->data - b->consumed, b->data, b->size + 1);
        b->consumed = 0;
    }
    size_t needed = b->consumed + b->size + size + 1;
    if (needed > b->capacity || !b->data) {
        b->capacity = needed > 2 * b->capacity ? needed + 64 : 2 * b->capacity;
        char *allocation = xreallocarray(b->data ? b->data - b->consumed : NULL, b->capacity, 1);
        b->data = allocation + b->consumed;
        b->data[b->size] = '\0';
    }
    return b->data + b->size;
}

void buffer_commit(buffer *b, size_t size)
{
    b->size += size;
    b->data[b->size] = '\0';
}

void buffer_append(buffer *b, const void *data, size_t size)
{
    char *room = buffer_reserve(b, size);
    if (size > 0)
        memcpy(room, data, size);
    buffer_commit(b, size);
}

void buffer_append_text(buffer *b, const char *text)
{
    buffer_append(b, text, strlen(text));
}

void buffer_vprintf(buffer *b, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    int size = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    if (size <= 0)
        return;
    vsnprintf(buffer_reserve(b, (size_t)size), (size_t)size + 1, format, arguments);
    buffer_commit(b, (size_t)size);
}

void buffer_printf(buffer *b, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(b, format, arguments);
    va_end(arguments);
}

void buffer_consume(buffer *b, size_t size)
{
    if (size == 0)
        return;
    b->data += size;
    b->consumed += size;
    b->size -= size;
}

void buffer_truncate(buffer *b, size_t size)
{
    if (size < b->size) {
        b->size = size;
        b->data[size] = '\0';
    }
}

void buffer_trim(buffer *b)
{
    if (b->size == 0 && b->capacity > MIB)
        buffer_free(b);
}

ssize_t buffer_read(buffer *b, int fd, size_t most)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(b, most), most));
    buffer_commit(b, got > 0 ? (size_t)got : 0);
    return got;
}

bool buffer_flush(buffer *b, int fd)
{
    while (b->size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, b->data, b->size));
        if (written < 0)
            return errno == EAGAIN;
        buffer_consume(b, (size_t)written);
    }
    return true;
}
