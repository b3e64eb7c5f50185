#include "egress/proxy/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "egress/rules.h"

/* As in RFC 8305, an address that stays silent gets a head start and not the whole time. */
enum { MOST_ADDRESSES = 16, HEAD_START_MS = 250 };

typedef struct addrinfo addrinfo;
DEFINE_OWNED(addrinfo, freeaddrinfo)

typedef struct {
    const addrinfo *items[MOST_ADDRESSES];
    size_t count;
} address_list;

static addrinfo *resolve(proxy *p, const destination *server)
{
    autofree char *port = xformat("%u", server->port);
    addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found = NULL;
    int problem = getaddrinfo(server->host, port, &hints, &found);
    if (problem)
        proxy_reject(p, HTTP_BAD_GATEWAY, "cannot resolve %s: %s", server->host,
                     gai_strerror(problem));
    return found;
}

static int start_connecting(const addrinfo *address)
{
    autoclose int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return take_fd(&fd);
}

typedef struct {
    struct pollfd attempts[MOST_ADDRESSES];
    size_t started, pending;
    int problem; /* the errno of the latest failure */
} race;

static void race_free(race *r)
{
    for (size_t i = 0; i < r->started; i++)
        close_fd(&r->attempts[i].fd);
}

static void race_enter(race *r, const addrinfo *address)
{
    int fd = start_connecting(address);
    if (fd < 0) {
        r->problem = errno;
        return;
    }
    r->attempts[r->started++] = (struct pollfd){.fd = fd, .events = POLLOUT};
    r->pending++;
}

/* The first attempt to connect, or -1 once all have failed or `deadline` has come. */
static int race_wait(race *r, uint64_t deadline)
{
    while (r->pending > 0 && poll(r->attempts, r->started, clock_timeout(deadline)) > 0)
        for (struct pollfd *a = r->attempts; a < r->attempts + r->started; a++) {
            if (!a->revents)
                continue;
            getsockopt(a->fd, SOL_SOCKET, SO_ERROR, &r->problem, &(socklen_t){sizeof(int)});
            if (r->problem == 0)
                return take_fd(&a->fd);
            close_fd(&a->fd);
            r->pending--;
        }
    return -1;
}

static int connect_to_any(proxy *p, const destination *server, const address_list *addresses)
{
    scoped(race) r = {0};
    for (size_t i = 0; i < addresses->count; i++) {
        race_enter(&r, addresses->items[i]);
        bool last = i + 1 == addresses->count;
        int fd = race_wait(&r, clock_ms() + (last ? OPENING_MOST_MS : HEAD_START_MS));
        if (fd >= 0)
            return fd;
    }
    proxy_reject(p, HTTP_BAD_GATEWAY, "cannot connect to %s: %s", destination_format(server).text,
                 strerror(r.pending ? ETIMEDOUT : r.problem));
    return -1;
}

static void address_list_add(address_list *list, const addrinfo *address)
{
    if (list->count < MOST_ADDRESSES)
        list->items[list->count++] = address;
}

static destination destination_of(const addrinfo *found, uint16_t port)
{
    ip_address address;
    address_from_socket(&address, found->ai_addr);
    return destination_at(&address, port);
}

static void deny_unlisted(proxy *p, const destination *server, const destination *missing,
                          const char *reason)
{
    destination rule = *missing;
    if (rule.port == HTTP_PORT || rule.port == HTTPS_PORT)
        rule.port = 0;
    /* The reader may be a tenant or a model, who can do neither. */
    autofree char *remedy = xformat(
        "whoever runs ctrun can allow it, with --allow-host %s or the profile's network.allow",
        destination_format(&rule).text);
    proxy_deny(p, server, reason, remedy);
}

int dial_allowed(proxy *p, const destination *server)
{
    if (!rules_allow(&p->allow, server)) {
        deny_unlisted(p, server, server, "not on the allow-list");
        return -1;
    }
    owned(addrinfo) *found = resolve(p, server);
    if (!found)
        return -1;

    address_list usable = {0};
    for (const addrinfo *a = found; a; a = a->ai_next) {
        destination resolved = destination_of(a, server->port);
        if (!rules_refuse_address(&p->allow, &p->own_addresses, &resolved))
            address_list_add(&usable, a);
    }
    if (usable.count > 0)
        return connect_to_any(p, server, &usable);

    destination first = destination_of(found, server->port);
    autofree char *reason = xformat("it resolves to %s, %s", first.host,
                                    rules_refuse_address(&p->allow, &p->own_addresses, &first));
    deny_unlisted(p, server, &first, reason);
    return -1;
}

int dial_trusted(proxy *p, const destination *server)
{
    owned(addrinfo) *found = resolve(p, server);
    if (!found)
        return -1;
    address_list all = {0};
    for (const addrinfo *a = found; a; a = a->ai_next)
        address_list_add(&all, a);
    return connect_to_any(p, server, &all);
}
