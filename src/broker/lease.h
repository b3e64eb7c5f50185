/* A call's use of a sandbox: its session's, the one that its connection holds, or a fresh one. */
#pragma once

#include "broker/session.h"
#include "broker/turnstile.h"

typedef struct {
    caller *caller;
    session *session; /* or NULL */
    plan plan;
    turn *turn;
    sandbox *sandbox; /* once acquired */
    bool reused;      /* it is not a session's, yet serves other calls too */
    bool sound;       /* the call ended in good order, so the sandbox may be held */
} lease;

/* Finds the session, if the request names one, and makes the plan. */
bool lease_plan(lease *out, caller *c, session_access access, error *err);
/* Waits for the call's turn, and then for its sandbox. */
bool lease_acquire(lease *l, error *err);
void lease_free(lease *l);

/* Deals with what the last call used, now that the caller has its answer. */
void lease_settle(caller *c);
