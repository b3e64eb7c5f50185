/* Whether a request may run. Text rules catch mistakes; only the kernel is a boundary. */
#pragma once

#include "base/progress.h"
#include "profile/profile.h"

typedef struct {
    const profile *profile;
    const language *language; /* NULL for a command */
    bytes code;
    const strlist *command;     /* the command, or the code's arguments */
    const strlist *extra_hosts; /* from --allow-host; the profile lists them too */
    const strlist *packages;
} policy_request;

typedef enum { DECISION_RUN, DECISION_ASK, DECISION_DENY } decision;

typedef struct {
    decision decision;
    risk risk;
    char rule[128];   /* what decided: "commands.allow", a check's name, a pattern */
    char reason[512]; /* for the user: the cause, and for a denial the remedy */
} verdict;

/* Fails only where a rule cannot be evaluated; nothing may run then. */
bool policy_judge(verdict *out, const policy_request *request, error *err);

/* Resolves `files.read` and `files.write` in place. Refuses a folder that holds, or lies within,
 * one of `guarded`: the engine's socket and ctrun's own folders. */
bool policy_resolve_folders(profile *p, const strlist *guarded, error *err);

/* The programs that the kernel is to allow: the first word of each of `commands.allow`. */
void policy_allowed_programs(strlist *out, const profile *p);

/* Puts `question` (see ASK in docs/protocol.md) on the queue behind `ctrun approvals`, and waits.
 * True if a person allowed it; else ERROR_DENIED says who refused or that it expired. */
bool approval_await(const char *state_folder, const cJSON *question, uint64_t wait_ms, progress *p,
                    error *err);
