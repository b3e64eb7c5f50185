#include "guest/poller.h"

#include <sys/param.h>

#include "base/clock.h"

static struct pollfd *entries(const buffer *b, size_t *count)
{
    *count = b->size / sizeof(struct pollfd);
    return (struct pollfd *)(void *)b->data;
}

bool poller_ready(poller *p, int fd, short events)
{
    if (fd < 0)
        return false;
    buffer_append(&p->wanted, &(struct pollfd){fd, events, 0}, sizeof(struct pollfd));

    size_t count;
    const struct pollfd *found = entries(&p->found, &count);
    for (size_t i = 0; i < count; i++) {
        /* gVisor adds bits of its own to `events`. */
        if (found[i].fd == fd && (found[i].events & events)) {
            poller_again(p);
            return true;
        }
    }
    return false;
}

bool poller_due(poller *p, uint64_t deadline)
{
    p->wake_at = MIN(p->wake_at, deadline);
    return deadline <= p->now;
}

void poller_again(poller *p)
{
    p->wake_at = 0;
}

void poller_wait(poller *p)
{
    size_t count;
    struct pollfd *wanted = entries(&p->wanted, &count);
    poll(wanted, count, clock_timeout(p->wake_at));

    buffer_truncate(&p->found, 0);
    for (size_t i = 0; i < count; i++)
        if (wanted[i].revents)
            buffer_append(&p->found, &wanted[i], sizeof *wanted);
    buffer_truncate(&p->wanted, 0);
    p->now = clock_ms();
    p->wake_at = NO_DEADLINE;
}
