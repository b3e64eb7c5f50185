/* One connection through the egress proxy. The first part is what the sandbox sends, and the second
 * what the server answers. The server is the far end of a socket pair. */
#include "fuzz.h"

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

/* Returns the end that reads `content`, and then the end of the stream. */
static int connect_pair(int *far_end, bytes content)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    require(file_write_all(ends[1], content) && shutdown(ends[1], SHUT_WR) == 0);
    *far_end = ends[1];
    return ends[0];
}

static int reach(const destination *name, bool is_route)
{
    require(server.fd < 0);
    server.name = *name;
    server.is_route = is_route;
    int fd = connect_pair(&server.fd, server.answer);
    require(fd_set_nonblocking(fd));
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

    autoclose int sandbox = -1;
    proxy p = {.stream = connect_pair(&sandbox, sent),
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
