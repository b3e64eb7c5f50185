/* At most so much in any stretch of time of a given length. Times are readings of clock_ms. */
#pragma once

#include "base/buffer.h"
#include "base/rate.h"

/* `{0}` is no limit. */
typedef struct {
    rate limit;
    buffer spent;
} window;

void window_free(window *w);

/* How long until `amount` fits. More than the whole limit fits once nothing else counts. */
uint64_t window_wait(const window *w, uint64_t amount, uint64_t now);
void window_spend(window *w, uint64_t amount, uint64_t now);
