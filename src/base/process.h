/* Starting programs and threads. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef struct {
    char *const *argv; /* argv[0] is looked up on PATH */
    char *const *env;  /* NULL passes this process's on */
    const int *fds;    /* become descriptors 0, 1, 2...; -1 is /dev/null; all others are closed */
    size_t fd_count;
    bool own_session;
} process_spec;

/* The program starts with default signal handling. The caller reaps it. */
bool process_spawn(pid_t *out, const process_spec *spec, error *err);
/* Reaps `pid` and returns its exit code, or 128 plus the signal that ended it. */
int process_wait(pid_t pid);

/* Raises this process's limit on open files as far as it may. */
void process_raise_file_limit(void);

/* Runs `body` on a detached thread. */
bool thread_spawn(void *(*body)(void *), void *argument, error *err);
