/* The agent's session, and the model's calls on it. The tools are those of `ctrun mcp`, so every
 * call reaches the broker as an untrusted one and nothing here decides what may run. */
#pragma once

#include "agent/settings.h"
#include "tools/offer.h"

typedef struct {
    char *destination; /* of -o, made absolute */
    offer_terms terms;
    offer offer;
    cJSON *tools;
    bool is_new; /* the session did not exist before */
} workshop;

/* Starts the sandbox and copies the user's files in, before any token is spent. */
bool workshop_open(workshop *out, const settings *s, error *err);
/* Removes the session, unless the user named it. */
void workshop_free(workshop *w);

/* Whether a fenced block in `lang` is code to run, as against data or prose. */
bool workshop_runs(const workshop *w, const char *lang);
/* Performs one of a message's calls. Whatever happens, the result is a message for the model. */
cJSON *workshop_perform(const workshop *w, const cJSON *call);

bool workshop_is_interrupted(void);
