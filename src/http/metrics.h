/* What is counted for each tenant, for GET /metrics. */
#pragma once

#include "http/tenants.h"

/* `t` is NULL for a request that had no tenant. */
void metrics_count_request(tenant *t, const char *operation, unsigned status);
void metrics_count_run(tenant *t, const char *status, uint64_t elapsed_us);
