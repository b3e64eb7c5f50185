/* So much in a period, as people write it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
    uint64_t count, period_ms;
} rate;

/* "50/s", "600/m", "10/30s" */
bool rate_parse(rate *out, const char *text, error *err);
