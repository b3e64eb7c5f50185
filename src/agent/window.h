/* At most so much in any stretch of time of a given length. Times are readings of clock_ms. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdint.h>

/* `{0}` is no limit. */
typedef struct {
    uint64_t most, window_ms;
    buffer spent;
} rate;

/* "50/m", "2/s", "1000/10m". NULL leaves it unlimited. */
bool rate_parse(rate *out, const char *text, error *err);
void rate_free(rate *r);

/* How long until `amount` fits. More than the whole limit fits once nothing else counts. */
uint64_t rate_wait(const rate *r, uint64_t amount, uint64_t now);
void rate_spend(rate *r, uint64_t amount, uint64_t now);
