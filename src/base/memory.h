/* Allocation and scope-bound cleanup.
 *
 * Every length from outside is capped before it is allocated, so a failed allocation means that the
 * process cannot go on, and these functions abort. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
/* NULL gives NULL. */
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t size);
PRINTF(1, 2) char *xformat(const char *format, ...);

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/* `scoped(buffer) b = {0};` calls buffer_free(&b) when `b` leaves its scope. */
#define scoped(type) __attribute__((cleanup(type##_free))) type

/* `owned(cJSON) *p = ...;` releases `p`, unless it is NULL, with what DEFINE_OWNED named. */
#define owned(type) __attribute__((cleanup(type##_disown))) type
#define DEFINE_OWNED(type, release)                                          \
    __attribute__((unused)) static inline void type##_disown(type **pointer) \
    {                                                                        \
        if (*pointer)                                                        \
            release(*pointer);                                               \
    }

DEFINE_OWNED(FILE, fclose)

#define autofree __attribute__((cleanup(free_pointer)))
#define autoclose __attribute__((cleanup(close_fd)))

void free_pointer(void *pointer_to_pointer);
/* Closes `*fd` unless it is negative, sets it to -1 and keeps errno. */
void close_fd(int *fd);

/* Hand over ownership: the variable is left empty. */
#define take(pointer)                         \
    __extension__({                           \
        __typeof__(pointer) taken_ = pointer; \
        (pointer) = NULL;                     \
        taken_;                               \
    })
int take_fd(int *fd);

/* Holds `mutex` to the end of the scope. */
#define LOCKED(mutex)                                                         \
    __attribute__((cleanup(unlock_pointer), unused)) pthread_mutex_t *held_ = \
        (pthread_mutex_lock(mutex), (mutex))
void unlock_pointer(pthread_mutex_t **mutex);
