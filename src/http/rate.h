/* A rate limit: so many requests in a period, all of which may come at once. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
    uint64_t count, period_ms;
} rate;

/* "50/s", "600/m", "10/30s" */
bool rate_parse(rate *out, const char *text, error *err);

/* `*repaid_us` is when the requests so far will have been paid for; it starts at 0. Returns 0 and
 * counts the request, or else how many microseconds it is early by. */
uint64_t rate_take(uint64_t *repaid_us, rate limit, uint64_t now_us);
