/* Sessions: a sandbox that lasts from call to call, and whose /work outlasts the sandbox.
 *
 * session_table.c keeps track of those in memory, session.c moves one between its sandbox and the
 * disk, and session_upkeep.c decides when. */
#pragma once

#include "broker/plan.h"
#include "broker/tarball.h"

typedef struct session session;

sessions *sessions_new(broker *b);
size_t sessions_live_count(sessions *all);
/* The rows of `ctrun session ls`. A record that cannot be read gets a notice instead. */
cJSON *sessions_list(caller *c);

/* Saves the sessions that are idle, and those that have lost their streams. */
void sessions_save_idle(sessions *all);
/* Only those of `principal`, unless that is NULL. */
bool sessions_save_all(sessions *all, const char *principal, error *err);
/* Saves what dead brokers left in containers, and deletes what is past its `keep`. Appends the ids
 * of the sandboxes that still hold a session's files; false if a record could not be read, so that
 * there may be more. */
bool sessions_tidy(strlist *in_use, sessions *all);

typedef enum { SESSION_EXISTING, SESSION_CREATE } session_access;

/* Keeps the caller's session from being put away until it is released. One that is held but never
 * attached is not created. */
session *session_hold(caller *c, const char *name, session_access access, error *err);
/* A holder that is counted as queued does not keep the session from being put away. */
void session_count_queued(session *s, int change);
/* Takes the size of /work from `result`, if that has one. */
void session_release(session *s, const cJSON *result);

/* Whether it has a sound sandbox of that shape. */
bool session_fits(session *s, const sandbox_spec *spec);

/* The first plan fixes the session's binding. */
bool session_plan(plan *out, session *s, caller *c, error *err);
/* A reference to the session's sandbox, which is started and filled if need be. Sets the result's
 * `session_state`. */
sandbox *session_attach(session *s, caller *c, plan *p, error *err);

/* A stream of the caller's own, for GET, to files that could be neither attached nor saved; or
 * NULL. */
sandbox *session_reach_stranded(session *s, error *err);

bool session_export(session *s, const tar_output *out, error *err);
/* Its calls are ended. */
bool session_remove(session *s, error *err);
