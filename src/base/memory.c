#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *allocation)
{
    if (!allocation) {
        fputs("ctrun: out of memory\n", stderr);
        abort();
    }
    return allocation;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t size)
{
    return checked(strndup(size ? text : "", size));
}

char *xformat(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(size < 0 ? NULL : text);
}

void free_pointer(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(take_fd(fd));
    errno = saved;
}

int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

void unlock_pointer(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
