/* The flags that say what sandbox to use, for every command that takes them. */
#pragma once

#include "base/json.h"
#include "base/options.h"

/* It must come first in the command's own struct, since the table's offsets are into it. */
typedef struct {
    const char *profile, *lang, *image, *pull, *env0;
    const char *timeout, *memory, *cpus, *pids, *disk;
    strlist env, packages, hosts;
} sandbox_options;

extern const option sandbox_option_table[];

void sandbox_options_free(sandbox_options *o);
/* Adds them to a request. `-e NAME` takes its value from this process. */
bool sandbox_options_apply(cJSON *request, const sandbox_options *o, error *err);
