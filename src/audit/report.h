/* Totals over the log, in flat memory; docs/audit.md has the keys. */
#pragma once

#include "base/json.h"

/* NULL selects all. The times are timestamps (audit/record.h); `until` is excluded. */
typedef struct {
    const char *session, *principal, *since, *until;
} report_filter;

cJSON *audit_report(const char *folder, const report_filter *filter, error *err);

/* A time as people write it: 2027-01-02, 2027-01-02T15:04[:05[.678]][Z|+01:00], or a duration such
 * as 2h, which counts back from now. UTC unless it has an offset. */
bool report_parse_time(uint64_t *unix_ms, const char *text, error *err);
