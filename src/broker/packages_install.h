/* Runs pip or npm in a sandbox of its own. That has the plan's image and reaches the index, and
 * gets nothing else of the plan: no code, file, folder, variable, host or route. */
#pragma once

#include "broker/plan.h"

typedef struct {
    caller *caller;
    const plan *plan;
    const index_settings *index;
} installation;

/* Puts a tar file of the packages at `archive`, whole or not at all. */
bool packages_install(const installation *job, const char *archive, error *err);
