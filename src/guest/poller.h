/* The guest's event loop. On each turn every part asks about the descriptors and deadlines that it
 * cares about now. Asking is also what puts them into the next wait, so nothing is ever registered
 * or unregistered. All descriptors are non-blocking, so a stale "yes" does no harm. */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    buffer wanted, found; /* of struct pollfd */
    uint64_t now, wake_at;
} poller;

/* Whether the last wait found `fd` ready for `events`. A negative `fd` never is. */
bool poller_ready(poller *p, int fd, short events);
/* Whether `deadline` has passed. */
bool poller_due(poller *p, uint64_t deadline);
/* Something changed that another part may be waiting for: take another turn without sleeping. */
void poller_again(poller *p);

void poller_wait(poller *p);
