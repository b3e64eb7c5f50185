#include "guest/proxy.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/resources.h"
#include "guest/channel.h"

typedef struct {
    channel channel;
    int socket;
    inflow reply;
    bool request_ended, reply_ended;
} relay;

static void relay_receive(channel *c, const frame *f)
{
    inflow_add(&((relay *)c)->reply, f);
}

static void relay_advance(channel *c)
{
    relay *r = (relay *)c;
    if (!r->reply_ended && inflow_advance(&r->reply, c, r->socket)) {
        shutdown(r->socket, SHUT_WR);
        r->reply_ended = true;
    }

    if (!r->request_ended && channel_has_room(c) &&
        poller_ready(&c->guest->poller, r->socket, POLLIN)) {
        ssize_t got = channel_send_read(c, FRAME_RELAY, r->socket);
        r->request_ended = got == 0 || (got < 0 && errno != EAGAIN);
        if (r->request_ended)
            channel_send(c, FRAME_RELAY, (bytes){0});
    }

    if (r->request_ended && (r->reply_ended || r->reply.unread))
        channel_end(c, NULL);
}

static void relay_release(channel *c)
{
    relay *r = (relay *)c;
    close_fd(&r->socket);
    buffer_free(&r->reply.waiting);
    c->guest->relays--;
}

bool proxy_listen(guest *g, error *err)
{
    if (g->proxy >= 0)
        return true;

    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(SANDBOX_PROXY_PORT),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    autoclose int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 512) < 0)
        return fail_errno(err, ERROR_SANDBOX_BUSY, "cannot offer the proxy at " SANDBOX_PROXY_URL);
    g->proxy = take_fd(&fd);
    return true;
}

void proxy_advance(guest *g)
{
    static const channel_kind kind = {relay_receive, relay_advance, relay_release};
    if (g->relays >= WIRE_MOST_RELAYS || !poller_ready(&g->poller, g->proxy, POLLIN))
        return;
    int fd = accept4(g->proxy, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;

    relay *r = channel_open(g, 2 * ++g->relays_opened, &kind, sizeof *r);
    r->socket = fd;
    g->relays++;
    frame_put(&g->out, FRAME_CONNECT, r->channel.id, (bytes){0});
}
