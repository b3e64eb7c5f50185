/* From what happened to a run, to its status and figures. */
#pragma once

#include "broker/caller.h"
#include "broker/capture.h"

typedef struct {
    capture out, err;
    buffer exited;   /* the fields of EXITED, if it came */
    bool overflowed; /* the output limit ended the run */
    bool overdue;    /* the guest missed its deadline */
    bool starved;    /* the whole sandbox was killed at its memory cap */
    bool cancelled;
} outcome;

/* Fills in the caller's result. Unless `complete`, the run failed as `err` says, and only its
 * output and figures are reported. False if there is no verdict. */
bool outcome_report(caller *c, outcome *o, const resource_limits *limits, bool complete,
                    error *err);
void outcome_free(outcome *o);
