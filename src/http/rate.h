/* A rate limit: so many requests in a period, all of which may come at once. */
#pragma once

#include "base/rate.h"

/* `*repaid_us` is when the requests so far will have been paid for; it starts at 0. Returns 0 and
 * counts the request, or else how many microseconds it is early by. */
uint64_t rate_take(uint64_t *repaid_us, rate limit, uint64_t now_us);
