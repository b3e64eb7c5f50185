/* Making the checks, and judging what comes back. */
#pragma once

#include "admin/selftest/outcome.h"
#include "admin/selftest/subject.h"

/* Returns an array with a row for each check: `name`, `attempt`, `outcome`, `evidence` and the
 * `run_id` that made it. The rows are there even after a failure, which ends the trials. */
bool trials_run(cJSON **rows_out, const subject *s, error *err);
