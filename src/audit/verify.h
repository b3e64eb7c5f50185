/* Checking the chain; docs/audit.md says what this can and cannot prove. */
#pragma once

#include "audit/record.h"

typedef struct {
    uint64_t from;      /* the log may start at this record: older ones were archived. 0 is 1. */
    const char *anchor; /* a hash, noted earlier, that the chain must hold; or NULL */
} verify_options;

typedef struct {
    uint64_t records;   /* before the first problem */
    chain_link last;    /* the last of those */
    char problem[1024]; /* empty if the log is intact */
} verification;

/* Fails only if the log cannot be read. */
bool audit_verify(verification *out, const char *folder, const verify_options *options, error *err);
