/* What the operator offers the model. It is worked out from files alone, so that a server that is
 * started only to list its tools needs no broker and no engine. */
#pragma once

#include <stdatomic.h>

#include "profile/profile.h"

/* The command line. Paths are absolute. */
typedef struct {
    strlist profiles, read;
    const char *out, *session;
    bool fresh, skills_only;
} offer_terms;

/* One /work. A session has one profile and one image, so each pair of them gets its own. */
typedef struct {
    const char *reference; /* of the profile; NULL for the default */
    profile settings;      /* as the first of its languages gets them */
    char *image;           /* NULL for a process sandbox */
    strlist languages;
    char *session; /* NULL where every call gets a fresh sandbox */
    atomic_bool used;
} workspace;

typedef struct {
    const offer_terms *terms;
    workspace *workspaces; /* by profile; the first of each is the one for commands */
    size_t count;
    strlist profiles, languages; /* names, with the default first */
    strlist aliases;             /* ALIAS=LANGUAGE */
    strlist repl_languages;
} offer;

bool offer_make(offer *out, const offer_terms *terms, error *err);
void offer_free(offer *o);

/* An untrusted request for the workspace that a tool's `profile` and `language` choose. */
cJSON *offer_request(const offer *o, const char *op, const cJSON *arguments, error *err);

/* Removes the sessions that were used, unless the operator named them. */
void offer_withdraw(const offer *o);
