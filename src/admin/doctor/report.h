/* What the doctor found: a JSON array of `check`, `status`, `detail` and `remedy`. */
#pragma once

#include "base/json.h"

typedef enum {
    FINDING_OK,
    FINDING_WARNING, /* something is out of reach, but the default profile can run */
    FINDING_PROBLEM,
} finding_status;

/* `remedy` is NULL where there is nothing to do. */
PRINTF(5, 6)
void report_add(cJSON *report, const char *check, finding_status status, const char *remedy,
                const char *detail_format, ...);
/* Takes the detail and the remedy from the error's message. */
void report_error(cJSON *report, const char *check, finding_status status, const error *err);

bool report_has_problem(const cJSON *report);
void report_print(const cJSON *report, bool as_json);
