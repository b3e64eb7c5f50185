/* The command line of `ctrun agent`, and agent.yaml, which gives defaults for some of it. */
#pragma once

#include "agent/model.h"
#include "base/options.h"
#include "profile/document.h"

typedef struct {
    strlist files;
    const char *profile, *out, *session;
    bool forget, no_tools, json;

    const char *api, *base_url, *model, *fallback_model;
    const char *max_steps, *max_tokens, *retries, *request_timeout, *request_rate, *token_rate;
    strlist prices;

    strlist operands;
    document defaults;

    /* What follows from those. */
    char *key; /* or NULL */
    buffer task;
    uint64_t most_steps;
} settings;

/* Also takes every dialect's key out of the environment, so call it before a broker may start. */
bool settings_read(settings *out, model *m, char **argv, error *err);
void settings_free(settings *s);
