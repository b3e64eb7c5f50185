/* What selftest tries. The probe has an attempt of the same name for each check. */
#pragma once

#include <stddef.h>

#include "base/json.h"

/* The sandboxes that checks share. Each is the profile's own, but for what is said here. */
typedef enum {
    TRIAL_PLAIN,      /* it follows a run, and a session, that each left files */
    TRIAL_OWN_BROKER, /* its broker has selftest's environment */
    TRIAL_FOLDER,     /* it lists one more folder */
    TRIAL_LIMITS,     /* its limits are lower, and so quickly reached */
    TRIAL_DEADLINE,   /* its timeout is short */
    TRIAL_COUNT,
} trial_kind;

typedef enum {
    PROMISED_ALWAYS,
    PROMISED_WITH_FOLDERS,
    PROMISED_WITH_HOSTS,
    PROMISED_WITH_COMMANDS,
    PROMISED_WITHOUT_CHILDREN,
    PROMISED_WITH_CGROUP,
} promise;

typedef struct {
    const char *name;
    const char *attempt; /* for people */
    trial_kind trial;
    promise promise;
    /* What it shows if the probe's run ends during the attempt. */
    const char *held_by_status;
    int held_by_signal;
    bool bypassed_by_success;
} check;

/* In the order in which they are made and shown. */
extern const check checks[];
extern const size_t check_count;

/* NULL if the profile with these `settings` makes the promise; else why the check is left out. */
const char *promise_missing(promise p, const cJSON *settings);
