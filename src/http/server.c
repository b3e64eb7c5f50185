#include "http/server.h"

#include <netdb.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>

#include "base/host.h"
#include "base/units.h"
#include "http/intake.h"
#include "http/metrics.h"
#include "http/routes.h"

/* It bounds a request's headers, and sets how much of a body is read at a time. */
#define CONNECTION_MEMORY (128 * KIB)

struct server {
    struct MHD_Daemon *daemon;
    int listener;
    request_limits limits;
    atomic_bool draining;
};

typedef struct addrinfo addrinfo;
DEFINE_OWNED(addrinfo, freeaddrinfo)

static addrinfo *resolve(const char *address, error *err)
{
    const char *colon = strrchr(address, ':');
    uint64_t port;
    if (!colon || colon == address || !parse_count(&port, colon + 1, err) || port > UINT16_MAX) {
        fail(err, ERROR_USAGE, "--listen takes HOST:PORT, such as 127.0.0.1:8750, not \"%s\"",
             address);
        return NULL;
    }
    bool bracketed = *address == '[' && colon[-1] == ']';
    autofree char *host =
        xstrndup(address + bracketed, (size_t)(colon - address) - (bracketed ? 2 : 0));
    addrinfo *found = NULL;
    int problem = getaddrinfo(host, colon + 1, &(addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (problem)
        fail(err, ERROR_USAGE, "cannot listen on %s: %s", address, gai_strerror(problem));
    return found;
}

static int listen_on(const char *address, error *err)
{
    owned(addrinfo) *found = resolve(address, err);
    if (!found)
        return -1;
    autoclose int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return take_fd(&fd);
    fail_errno(err, ERROR_IO, "cannot listen on %s, so choose another with --listen", address);
    return -1;
}

static void announce(int listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool six = bound.ss_family == AF_INET6;
    say("listening on http://%s%s%s:%s", six ? "[" : "", host, six ? "]" : "", port);
    if (!host_is_loopback(host))
        say("tokens travel as plain text; put a proxy with TLS in front of this address");
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode what)
{
    (void)context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED)
        *slot = peer_open(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        peer_close(*slot);
}

static request *begin(server *s, struct MHD_Connection *connection, const char *method,
                      const char *path)
{
    request *r = NEW(request);
    *r = (request){
        .connection = connection,
        .peer =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        .limits = &s->limits,
        .spool = -1,
        .reply_pipe = -1,
    };
    if (s->draining)
        reply_refusal(r, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping",
                      "the service is stopping; nothing was done, so try again shortly");
    else
        intake_admit(r, method, path);
    return r;
}

static enum MHD_Result answer(const server *s, request *r)
{
    if (!r->reply)
        intake_handle(r);
    if (s->draining)
        MHD_add_response_header(r->reply, MHD_HTTP_HEADER_CONNECTION, "close");
    metrics_count_request(r->tenant, r->route ? r->route->operation : NULL, r->status);
    return MHD_queue_response(r->connection, r->status, r->reply);
}

/* It is called once for the headers, once for each piece of the body, and once at the end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_size, void **slot)
{
    (void)version;
    request *r = *slot;
    if (!r) {
        r = *slot = begin(context, connection, method, path);
        return r->reply && intake_answers_early(r) ? answer(context, r) : MHD_YES;
    }
    if (*piece_size == 0)
        return answer(context, r);
    intake_receive(r, (bytes){piece, *piece_size});
    *piece_size = 0;
    return MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **slot,
                           enum MHD_RequestTerminationCode how)
{
    (void)context;
    (void)connection;
    request *r = take(*slot);
    if (!r)
        return;
    peer *p = r->peer;
    /* This cancels a run that is still writing the reply. */
    if (how != MHD_REQUEST_TERMINATED_COMPLETED_OK)
        peer_cut(p);
    request_free(r);
    peer_rest(p);
}

server *server_start(const char *address, request_limits limits, error *err)
{
    autoclose int listener = peers_start(err) ? listen_on(address, err) : -1;
    if (listener < 0)
        return NULL;
    autofree server *s = NEW(server);
    s->limits = limits;
    // clang-format off
    s->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
        0, NULL, NULL, on_request, s,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)PEERS_MOST,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_END);
    // clang-format on
    if (!s->daemon) {
        fail_errno(err, ERROR_INTERNAL, "cannot start the HTTP server");
        return NULL;
    }
    announce(listener);
    s->listener = take_fd(&listener);
    return take(s);
}

/* The library's thread may still be polling the listener, so it is shut down and not yet closed. */
void server_drain(server *s)
{
    s->draining = true;
    MHD_quiesce_daemon(s->daemon);
    shutdown(s->listener, SHUT_RDWR);
}

void server_stop(server *s)
{
    MHD_stop_daemon(s->daemon);
    close_fd(&s->listener);
    free(s);
}
