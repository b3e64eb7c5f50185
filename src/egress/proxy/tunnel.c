#include "egress/proxy/tunnel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "egress/proxy/hello.h"

enum { RELAY_SIZE = 256 * KIB };

/* It is too late for a 403, but TLS has a word for this too. */
static const char access_denied_alert[] = {21, 3, 3, 0, 2, 2, 49};

typedef struct {
    int from, to;
    buffer *pending;
    bool ended;
} direction;

static struct pollfd next_event(const direction *d)
{
    if (d->pending->size > 0)
        return (struct pollfd){.fd = d->to, .events = POLLOUT};
    return (struct pollfd){.fd = d->ended ? -1 : d->from, .events = POLLIN};
}

/* A failure ends this direction alone: the other may still hold the peer's last words. */
static void advance(direction *d)
{
    if (d->pending->size == 0) {
        ssize_t got = buffer_read(d->pending, d->from, RELAY_SIZE);
        d->ended = got == 0 || (got < 0 && errno != EAGAIN);
    }
    if (!buffer_flush(d->pending, d->to)) {
        buffer_truncate(d->pending, 0);
        shutdown(d->from, SHUT_RD);
        d->ended = true;
    }
    if (d->ended)
        shutdown(d->to, SHUT_WR);
}

static void relay(proxy *p, int upstream)
{
    scoped(buffer) reply = {0};
    direction ways[] = {{.from = p->stream, .to = upstream, .pending = &p->input},
                        {.from = upstream, .to = p->stream, .pending = &reply}};
    fd_set_nonblocking(p->stream);
    while (!ways[0].ended || !ways[1].ended) {
        struct pollfd events[] = {next_event(&ways[0]), next_event(&ways[1])};
        if (poll(events, COUNT(events), -1) < 0)
            return;
        for (size_t i = 0; i < COUNT(ways); i++)
            if (events[i].revents)
                advance(&ways[i]);
    }
}

static void deny(proxy *p, const destination *wanted, const char *reason)
{
    proxy_record_denial(p, wanted, reason);
    proxy_write(p, (bytes){access_denied_alert, sizeof access_denied_alert});
}

void tunnel_carry_tls(proxy *p, const destination *server, int upstream)
{
    uint64_t deadline = clock_ms() + OPENING_MOST_MS;
    destination name;
    hello_state state;
    while ((state = hello_server_name(&name, buffer_bytes(&p->input))) == HELLO_INCOMPLETE)
        if (!proxy_read(p, deadline))
            return;

    if (state == HELLO_MALFORMED) {
        deny(p, server, "its TLS handshake is malformed");
    } else if (!*name.host && !destination_is_address(server)) {
        deny(p, server, "its TLS handshake names no server");
    } else if (*name.host && !text_equal(name.host, server->host)) {
        autofree char *reason = xformat("named by TLS in a tunnel to %s", server->host);
        name.port = server->port;
        deny(p, &name, reason);
    } else {
        relay(p, upstream);
    }
}
