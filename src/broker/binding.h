/* What a session's first call fixes. */
#pragma once

#include "broker/caller.h"
#include "packages/manager.h"
#include "profile/profile.h"

typedef struct {
    char *profile; /* a name or a path */
    char *language;
    strlist overrides; /* those that shape the sandbox */
    strlist packages;
} session_binding;

void session_binding_copy(session_binding *out, const session_binding *from);
void session_binding_free(session_binding *b);

/* Applies the overrides to `p`, the bound profile as it is today. What an untrusted caller's first
 * call had from the operator, who has since withdrawn it, is dropped from `b` with a notice.
 * `grants` are the front end's of today, and the folders among them join `b`. */
bool session_binding_apply(session_binding *b, profile *p, caller *c, const strlist *grants,
                           error *err);

/* `override` is KEY=VALUE. */
bool override_apply(profile *p, const char *override, bool untrusted, error *err);
