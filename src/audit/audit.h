/* The audit log: hash-chained JSON Lines, shared by all of a user's brokers; see docs/audit.md. */
#pragma once

#include "base/json.h"

/* Safe to use from several threads. */
typedef struct audit_log audit_log;

/* Touches nothing until the first record. */
audit_log *audit_new(const char *state_folder);
void audit_free(audit_log *log);

/* Whose call a record is about. Only `session` may be NULL. */
typedef struct {
    const char *run_id, *principal, *session, *profile;
} audit_subject;

typedef struct {
    bytes action;           /* the code or the command line, whole */
    const strlist *secrets; /* the caller's NAME=VALUE pairs: those values are masked too */
    const char *risk;
    bool approved;
    const char *reason;
    const char *code_sha256;
} audit_decision;

/* No record means no run. */
bool audit_write_decision(audit_log *log, const audit_subject *subject, const audit_decision *d,
                          error *err);
/* Takes the status and the usage from a result object, and never its output. */
bool audit_write_outcome(audit_log *log, const audit_subject *subject, const cJSON *result,
                         error *err);
/* Something that happened along the way: docs/audit.md lists the values of `event`. */
bool audit_write_event(audit_log *log, const audit_subject *subject, const char *event,
                       const char *risk, const char *action, const char *reason, error *err);

/* An action as a record shows it: secrets masked, then cut. The caller frees it. */
char *audit_summarize(bytes action, const strlist *secrets);
