/* Java ties a file's name, and the command that runs it, to the classes in its source. */
#pragma once

#include "base/buffer.h"

/* Both hold only characters of identifiers, and dots. */
typedef struct {
    char *file; /* what the file must be called, less ".java" */
    char *main; /* the class to run, with its package */
} java_names;

java_names java_names_of(bytes source);
void java_names_free(java_names *names);
