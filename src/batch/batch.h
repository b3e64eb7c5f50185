/* Runs the jobs of one file on a few threads, each with its own connection to the broker. */
#pragma once

#include "base/json.h"

typedef struct {
    int input; /* the job file */
    const char *input_name;
    const cJSON *base; /* the request that each job builds on */
    size_t workers;
} batch_settings;

/* Writes the results to stdout, and returns ctrun's exit code. */
int batch_run(const batch_settings *settings);
