/* The two kinds of entry in `policy.rules`: a `match` pattern and a built-in `check`. */
#pragma once

#include "rules/scan.h"

/* For a profile's parser. Both fail with ERROR_PROFILE. */
bool rules_validate_pattern(const char *pattern, error *err);
bool rules_validate_check(const char *name, error *err);

/* Sets `*found` to the first match, or to NULL. Fails rather than take more than linear time. */
bool rules_search(const char **found, const char *pattern, bytes text, error *err);

/* The `pattern` of a JSON Schema, over UTF-8. A text that would take more than linear time does not
 * fit. */
bool rules_is_schema_pattern(const char *pattern);
bool rules_fits_schema_pattern(const char *pattern, const char *text);

typedef struct {
    const char *name;
    bool (*fires)(const act *a);
    const char *description;
} rules_check;

/* Fails if there is none of that name. */
const rules_check *rules_find_check(const char *name, error *err);
