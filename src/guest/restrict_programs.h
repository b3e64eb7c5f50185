/* From the names in `commands.allow` to the files that the kernel opens in order to run them. */
#pragma once

#include "base/strlist.h"

/* Resolved paths. */
typedef struct {
    strlist files;   /* programs, their scripts' interpreters and their folders of helpers */
    strlist loaders; /* the ELF interpreters that those name */
} program_set;

/* `search` is a value of PATH. A name that leads to no file adds nothing. */
void program_set_find(program_set *out, const strlist *names, const char *search);
void program_set_free(program_set *set);
