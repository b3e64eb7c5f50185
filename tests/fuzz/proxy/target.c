/* One connection through the egress proxy. The first part is what the sandbox sends, and the second
 * what the server answers. Every server is this process, on loopback. */
#include "fuzz.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "egress/proxy/body.h"
#include "egress/proxy/dial.h"
#include "egress/proxy/hello.h"
#include "egress/proxy/serve.h"
#include "egress/rules.h"

#define KEY "sk-0123/4567"

static struct {
    bytes answer;
    int fd;
    destination name;
    bool is_route;
} server;

static void send_all(int fd, bytes content)
{
    require(file_write_all(fd, content) && shutdown(fd, SHUT_WR) == 0);
}

/* libcurl 7.88 calls connect(2) again on a socket that it is given. As in dial.c, the first call
 * does not block, which lets the second succeed. */
static int connect_on_loopback(int *far_end)
{
    static int listener = -1;
    static struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    if (listener < 0) {
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        listener = socket(AF_INET, SOCK_STREAM, 0);
        require(bind(listener, &address, size) == 0 && listen(listener, 1) == 0);
        require(getsockname(listener, &address, &size) == 0);
    }
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    require(connect(fd, &address, size) == 0 || errno == EINPROGRESS);
    require((*far_end = accept(listener, NULL, NULL)) >= 0);
    return fd;
}

static int reach(const destination *name, bool is_route)
{
    require(server.fd < 0);
    server.name = *name;
    server.is_route = is_route;
    int fd = connect_on_loopback(&server.fd);
    send_all(server.fd, server.answer);
    return fd;
}

STAND_IN(int, dial_allowed, proxy *p, const destination *name)
{
    destination again;
    require(destination_parse(&again, bytes_of(destination_format(name).text)));
    require(text_equal(again.host, name->host) && again.port == name->port);
    if (rules_allow(&p->allow, name))
        return reach(name, false);
    proxy_deny(p, name, "not listed", "list it");
    return -1;
}

STAND_IN(int, dial_trusted, UNUSED proxy *p, const destination *name)
{
    return reach(name, true);
}

static void read_to_end(buffer *out, int fd)
{
    while (buffer_read(out, fd, 16 * KIB) > 0)
        continue;
}

/* The server gets one request at most, which names no other host, and the key only on its route. */
static void check_forwarded(proxy *p)
{
    error err;
    scoped(request) r = {0};
    size_t size = request_head_size(buffer_bytes(&p->input), 0);
    if (!request_parse(&r, (bytes){buffer_text(&p->input), size}, &err)) {
        require(err.code == ERROR_TOO_LARGE);
        return;
    }
    buffer_consume(&p->input, size);

    destination host;
    require(destination_parse(&host, bytes_of(request_header(&r, "Host"))));
    require(text_equal(host.host, server.name.host));
    require(!server.is_route || text_equal(request_header(&r, "Authorization"), "Bearer " KEY));
    require(!server.is_route || text_starts_with(r.target, "/v1"));

    body_reader body = body_open(p, &r);
    char piece[KIB];
    ssize_t got;
    while ((got = body_read(&body, piece, sizeof piece)) > 0)
        continue;
    require(got < 0 || p->input.size == 0 || text_equal(buffer_text(&p->input), "\r\n"));
}

static void check_received(void)
{
    proxy p = {.stream = server.fd};
    read_to_end(&p.input, server.fd);
    require(!server.is_route || p.input.size > 0);
    if (*buffer_text(&p.input) == TLS_HANDSHAKE) {
        destination name;
        require(hello_server_name(&name, buffer_bytes(&p.input)) == HELLO_COMPLETE);
        require(destination_is_address(&server.name) || !*name.host ||
                text_equal(name.host, server.name.host));
    } else if (p.input.size > 0) {
        check_forwarded(&p);
    }
    buffer_free(&p.input);
}

void fuzz(bytes input)
{
    static char *allowed[] = {"example.com:80", "example.com:8443", "*.example.org:80",
                              "192.0.2.1:8443", "[2001:db8::1]:80", NULL};
    static egress_route route = {"api", "http://127.0.0.1:9/v1", "Authorization: Bearer " KEY, KEY};
    bytes sent = fuzz_part(&input);
    server.answer = input;
    server.fd = -1;
    server.is_route = false;

    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    autoclose int sandbox = ends[1];
    send_all(sandbox, sent);
    proxy p = {.stream = ends[0],
               .denials = -1,
               .allow = {allowed, COUNT(allowed) - 1},
               .routes = &route,
               .route_count = 1};
    serve(&p);
    close_fd(&p.stream);
    buffer_free(&p.input);

    scoped(buffer) reply = {0};
    read_to_end(&reply, sandbox);
    require(!server.is_route || !memmem(buffer_text(&reply), reply.size, KEY, strlen(KEY)));
    if (server.fd >= 0)
        check_received();
    close_fd(&server.fd);
}
