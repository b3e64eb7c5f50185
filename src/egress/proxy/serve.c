#include "egress/proxy/serve.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/resources.h"
#include "base/text.h"
#include "egress/proxy/dial.h"
#include "egress/proxy/forward.h"
#include "egress/proxy/hello.h"
#include "egress/proxy/route.h"
#include "egress/proxy/tunnel.h"

static const char tunnel_open[] = "HTTP/1.1 200 Connection established\r\n\r\n";

/* On a failure the sandbox has had its answer, unless it has gone. */
static bool read_request(request *out, proxy *p)
{
    uint64_t deadline = clock_ms() + OPENING_MOST_MS;
    bytes head = {0};
    for (size_t searched = 0;;) {
        head = (bytes){p->input.data, MIN(p->input.size, REQUEST_MOST_SIZE)};
        if ((head.size = request_head_size(head, searched)) > 0)
            break;
        searched = p->input.size;
        if (p->input.size >= REQUEST_MOST_SIZE)
            return proxy_reject(p, HTTP_HEAD_TOO_LARGE, "the request's head is over %s",
                                format_size(REQUEST_MOST_SIZE).text);
        if (!proxy_read(p, deadline))
            return errno == ETIMEDOUT &&
                   proxy_reject(p, HTTP_TIMEOUT, "no whole request came within %s",
                                format_duration(OPENING_MOST_MS).text);
    }

    error err;
    if (!request_parse(out, head, &err))
        return proxy_reject(p, err.code == ERROR_TOO_LARGE ? HTTP_HEAD_TOO_LARGE : HTTP_BAD_REQUEST,
                            "bad request: %s", err.message);
    buffer_consume(&p->input, head.size);
    return true;
}

/* A client that ignores no_proxy asks the proxy for the proxy. */
static bool is_this_proxy(const destination *d)
{
    return d->port == SANDBOX_PROXY_PORT &&
           (text_equal(d->host, "127.0.0.1") || text_equal(d->host, "localhost"));
}

/* One server may answer for many hosts, and chooses among them by this header. */
static bool check_host_header(proxy *p, const request *r, const destination *server)
{
    const char *value = request_header(r, "Host");
    destination named;
    if (!value)
        return true;
    if (!destination_parse(&named, bytes_of(value)))
        return proxy_reject(p, HTTP_BAD_REQUEST, "bad request: Host is not HOST or HOST:PORT");
    if (!named.port)
        named.port = server->port;
    if (text_equal(named.host, server->host) && named.port == server->port)
        return true;
    autofree char *reason =
        xformat("named by the Host header of a request to %s", destination_format(server).text);
    return proxy_deny(p, &named, reason, "name the same host in the URL");
}

static void serve_url(proxy *p, const request *r)
{
    http_url url;
    if (!url_parse(&url, r->target)) {
        proxy_reject(p, HTTP_BAD_REQUEST, "bad request: its target is not http://HOST[:PORT]/PATH");
    } else if (is_this_proxy(&url.server)) {
        route_serve(p, r, url.rest);
    } else if (check_host_header(p, r, &url.server)) {
        int upstream = dial_allowed(p, &url.server);
        if (upstream >= 0)
            forward(p, r, &url, upstream, NULL);
    }
}

/* Node, for one, sends plain HTTP through CONNECT. It is held to the same rules as any other. */
static void serve_tunnelled_request(proxy *p, const destination *server, int *upstream)
{
    scoped(request) r = {0};
    if (!read_request(&r, p))
        return;
    if (!text_starts_with(r.target, "/"))
        proxy_reject(p, HTTP_BAD_REQUEST, "bad request: in a tunnel, its target must be a path");
    else if (is_this_proxy(server))
        route_serve(p, &r, r.target);
    else if (check_host_header(p, &r, server))
        forward(p, &r, &(http_url){.server = *server, .rest = r.target}, take_fd(upstream), NULL);
}

/* Whether `input` could be a method in capitals, and then a space. */
static bool starts_like_http(bytes input)
{
    size_t length = 0;
    while (length < input.size && isupper((unsigned char)input.data[length]))
        length++;
    return length > 0 && (length == input.size || input.data[length] == ' ');
}

static void serve_tunnel(proxy *p, const request *r)
{
    destination server;
    if (!destination_parse(&server, bytes_of(r->target)) || !server.port) {
        proxy_reject(p, HTTP_BAD_REQUEST, "bad request: CONNECT takes HOST:PORT");
        return;
    }
    autoclose int upstream = -1;
    if (!is_this_proxy(&server) && (upstream = dial_allowed(p, &server)) < 0)
        return;
    if (!proxy_write(p, bytes_of(tunnel_open)) ||
        (p->input.size == 0 && !proxy_read(p, clock_ms() + OPENING_MOST_MS)))
        return;

    /* In any other protocol, there is no telling which host the server is asked for. */
    if (*p->input.data == TLS_HANDSHAKE && upstream >= 0)
        tunnel_carry_tls(p, &server, upstream);
    else if (starts_like_http(buffer_bytes(&p->input)))
        serve_tunnelled_request(p, &server, &upstream);
    else
        proxy_deny(p, &server, "its tunnel carries neither TLS nor HTTP", "use one of those");
}

void serve(proxy *p)
{
    scoped(request) r = {0};
    if (!read_request(&r, p))
        return;
    if (text_equal(r.method, "CONNECT"))
        serve_tunnel(p, &r);
    else if (text_starts_with(r.target, "/"))
        route_serve(p, &r, r.target);
    else
        serve_url(p, &r);
}
