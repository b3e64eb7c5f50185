/* The loop: ask the model, do what it asks, and tell it what happened, until it answers. */
#pragma once

#include "agent/settings.h"

typedef struct {
    uint64_t steps; /* replies of the model */
    char *answer;   /* NULL if it never gave one */
} task_outcome;

void task_outcome_free(task_outcome *o);

/* True with an answer, and also at the step limit. */
bool task_run(task_outcome *out, const settings *s, model *m, error *err);
