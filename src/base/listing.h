/* What a listing command prints: JSON for programs, aligned columns for people. */
#pragma once

#include "base/json.h"

typedef enum {
    COLUMN_PLAIN,
    COLUMN_SIZE, /* a number of bytes */
} column_kind;

/* A table of these ends in a row with no heading. */
typedef struct {
    const char *heading;
    const char *key;
    column_kind kind;
} column;

/* Prints `rows`, an array of objects, on stdout. */
void listing_print(const cJSON *rows, const column *columns, bool as_json);

/* Ends a command that takes --json with an error, and returns its exit code. */
int listing_fail(const error *err, bool as_json);
