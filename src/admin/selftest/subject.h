/* The profile under test, and running the probe in its sandboxes. */
#pragma once

#include "admin/selftest/bait.h"
#include "admin/selftest/checks.h"

typedef struct {
    const char *reference; /* as the user gave it, or NULL */
    cJSON *settings;
    const bait *bait;
    int cancel_fd;
} subject;

/* Asks the broker for the profile's settings. */
bool subject_describe(subject *s, error *err);
void subject_free(subject *s);

/* Runs the probe with `words` and returns the result. With a `session`, the sandbox stays until
 * subject_remove_session. */
cJSON *subject_probe(const subject *s, trial_kind trial, const strlist *words, const char *session);
void subject_remove_session(const char *session);
