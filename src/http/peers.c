#include "http/peers.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/clock.h"

enum { MOST_STRANGERS = 256, STRANGER_PATIENCE_MS = 10000, IDLE_PATIENCE_MS = 120000 };

struct peer {
    TAILQ_ENTRY(peer) link;
    int fd, cancellation;
    const tenant *owner;
    bool busy, cut;
    uint64_t deadline;
};

static struct {
    pthread_mutex_t lock;
    TAILQ_HEAD(, peer) open; /* not cut; those that have waited longest come first */
    size_t count;
    int cancel_signal;
} all = {PTHREAD_MUTEX_INITIALIZER, TAILQ_HEAD_INITIALIZER(all.open), 0, -1};

bool peers_start(error *err)
{
    all.cancel_signal = eventfd(0, EFD_CLOEXEC);
    return all.cancel_signal >= 0 || fail_errno(err, ERROR_INTERNAL, "cannot start the service");
}

static void cut(peer *p)
{
    if (p->cut)
        return;
    p->cut = true;
    TAILQ_REMOVE(&all.open, p, link);
    all.count--;
    shutdown(p->fd, SHUT_RDWR);
}

/* Sees to it that `owner` has fewer than `most` connections, if one of them is at rest. */
static bool make_room(const tenant *owner, size_t most)
{
    size_t count = 0;
    peer *p, *oldest = NULL;
    TAILQ_FOREACH (p, &all.open, link) {
        count += p->owner == owner;
        if (p->owner == owner && !p->busy && !oldest)
            oldest = p;
    }
    if (count >= most && oldest)
        cut(oldest);
    return count < most || oldest;
}

static void cut_longest_at_rest(void)
{
    peer *p = TAILQ_FIRST(&all.open);
    while (p && p->busy)
        p = TAILQ_NEXT(p, link);
    if (p)
        cut(p);
}

peer *peer_open(int fd)
{
    peer *p = NEW(peer);
    *p = (peer){.fd = fd, .cancellation = -1, .deadline = clock_ms() + STRANGER_PATIENCE_MS};
    LOCKED(&all.lock);
    make_room(NULL, MOST_STRANGERS);
    if (all.count >= PEERS_MOST - MOST_STRANGERS)
        cut_longest_at_rest();
    TAILQ_INSERT_TAIL(&all.open, p, link);
    all.count++;
    return p;
}

void peer_cut(peer *p)
{
    LOCKED(&all.lock);
    cut(p);
}

void peer_close(peer *p)
{
    peer_cut(p);
    close_fd(&p->cancellation);
    free(p);
}

bool peer_claim(peer *p, const tenant *owner, size_t most)
{
    LOCKED(&all.lock);
    if (p->cut || (p->owner != owner && !make_room(owner, most)))
        return false;
    p->owner = owner;
    p->busy = true;
    return true;
}

void peer_allow(peer *p, uint64_t ms)
{
    LOCKED(&all.lock);
    if (p->busy)
        p->deadline = ms ? clock_ms() + ms : NO_DEADLINE;
}

void peer_rest(peer *p)
{
    LOCKED(&all.lock);
    p->busy = false;
    p->deadline = clock_ms() + (p->owner ? IDLE_PATIENCE_MS : STRANGER_PATIENCE_MS);
    if (!p->cut) {
        TAILQ_REMOVE(&all.open, p, link);
        TAILQ_INSERT_TAIL(&all.open, p, link);
    }
}

static bool watch(int set, int fd, uint32_t events)
{
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events}) == 0;
}

/* The socket itself will not do: a pipelined request makes it readable too. */
int peer_cancellation(peer *p, error *err)
{
    if (p->cancellation >= 0)
        return p->cancellation;
    autoclose int set = epoll_create1(EPOLL_CLOEXEC);
    if (set >= 0 && watch(set, p->fd, EPOLLRDHUP) && watch(set, all.cancel_signal, EPOLLIN))
        p->cancellation = take_fd(&set);
    else
        fail_errno(err, ERROR_OVERLOADED, "cannot watch the connection");
    return p->cancellation;
}

size_t peers_sweep(void)
{
    uint64_t now = clock_ms();
    size_t busy = 0;
    LOCKED(&all.lock);
    for (peer *p = TAILQ_FIRST(&all.open), *next; p; p = next) {
        next = TAILQ_NEXT(p, link);
        busy += p->busy;
        if (now >= p->deadline)
            cut(p);
    }
    return busy;
}

void peers_cancel_all(void)
{
    eventfd_write(all.cancel_signal, 1);
}
