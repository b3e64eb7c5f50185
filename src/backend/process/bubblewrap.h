/* A confinement as a command line for bubblewrap. */
#pragma once

#include "backend/backend.h"

/* Where programs are looked for inside the sandbox. */
#define BUBBLEWRAP_PATH "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

/* The files of the sandbox's /etc that must not be the host's. */
typedef struct {
    const char *path, *content;
} bubblewrap_file;

enum { BUBBLEWRAP_FILE_COUNT = 4 };
extern const bubblewrap_file bubblewrap_files[BUBBLEWRAP_FILE_COUNT];

/* Runs the program `guest` as PID 1. Descriptors from `first_file` on hold bubblewrap_files. */
void bubblewrap_guest_command(strlist *out, const confinement *c, const char *guest,
                              int first_file);
/* The same sandbox around `command`, for a person to run. */
void bubblewrap_plain_command(strlist *out, const confinement *c, const strlist *command);

/* Fills `err` from what a sandbox said on stderr as it ended, and returns false. */
bool bubblewrap_explain(error *err, const char *said);
