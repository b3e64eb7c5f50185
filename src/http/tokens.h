/* The file of tokens: {"version": 1, "tokens": [ROW...]}. A row holds a token's SHA-256 and what
 * its tenant may do. A token is 256 random bits, so a slower hash would add nothing. */
#pragma once

#include "base/json.h"
#include "http/rate.h"

typedef struct {
    char *name, *sha256;
    strlist profiles; /* the first is the default */
    uint64_t sessions, stored_bytes, runs;
    rate rate;
    bool all_metrics;
} grant;

/* Reads and checks one row. */
bool grant_read(grant *out, const cJSON *row, error *err);
void grant_copy(grant *out, const grant *from);
void grant_free(grant *g);

/* The caller frees it. */
char *tokens_path(void);
/* The rows, each of which grant_read accepts; none if there is no file. */
cJSON *tokens_read(const char *path, error *err);
bool tokens_write(const char *path, const cJSON *rows, error *err);
/* Keeps other writers out until the descriptor is closed; -1 on failure. */
int tokens_lock(const char *path, error *err);
