#include "egress/proxy/proxy.h"

#include <errno.h>
#include <ifaddrs.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { RULES_MOST_SIZE = 16 * MIB, READ_SIZE = 256 * KIB, LINGER_MS = 30000 };

static bool list_own_addresses(strlist *out, error *err)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return fail_errno(err, ERROR_IO, "cannot list this machine's addresses");
    for (const struct ifaddrs *i = interfaces; i; i = i->ifa_next) {
        ip_address address;
        if (i->ifa_addr && address_from_socket(&address, i->ifa_addr))
            strlist_add(out, address_format(&address).text);
    }
    freeifaddrs(interfaces);
    return true;
}

static void load_routes(proxy *p, const cJSON *routes)
{
    p->routes = xcalloc((size_t)cJSON_GetArraySize(routes) + 1, sizeof *p->routes);
    const cJSON *route;
    cJSON_ArrayForEach (route, routes)
        p->routes[p->route_count++] = (egress_route){
            .name = xstrdup(json_string(route, "name")),
            .url = xstrdup(json_string(route, "url")),
            .header = xstrdup(json_string(route, "header")),
            .key = xstrdup(json_string(route, "key")),
        };
}

bool proxy_load(proxy *p, int file, error *err)
{
    autoclose int fd = file;
    scoped(buffer) text = {0};
    if (!file_read_fd(&text, fd, "the proxy's rules", RULES_MOST_SIZE, err))
        return false;
    /* The parser's message could quote a key, and this one goes to the sandbox. */
    owned(cJSON) *rules = json_parse(buffer_bytes(&text), err);
    if (!rules || !json_strings(&p->allow, rules, "allow"))
        return fail(err, ERROR_PROTOCOL, "the proxy's rules are malformed");
    load_routes(p, json_get(rules, "routes"));
    return list_own_addresses(&p->own_addresses, err);
}

bool proxy_read(proxy *p, uint64_t deadline)
{
    struct pollfd watched = {.fd = p->stream, .events = POLLIN};
    if (clock_ms() >= deadline || poll(&watched, 1, clock_timeout(deadline)) == 0) {
        errno = ETIMEDOUT;
        return false;
    }
    errno = 0;
    return buffer_read(&p->input, p->stream, READ_SIZE) > 0;
}

bool proxy_write(proxy *p, bytes data)
{
    return file_write_all(p->stream, data);
}

void proxy_finish(proxy *p)
{
    shutdown(p->stream, SHUT_WR);
    for (uint64_t deadline = clock_ms() + LINGER_MS; proxy_read(p, deadline);)
        buffer_truncate(&p->input, 0);
}

void proxy_record_denial(proxy *p, const destination *wanted, const char *reason)
{
    autofree char *line = xformat("%s\t%s\n", destination_format(wanted).text, reason);
    file_write_all(p->denials, bytes_of(line));
}

bool proxy_reject(proxy *p, int status, const char *format, ...)
{
    scoped(buffer) cause = {0};
    buffer_append_text(&cause, "ctrun: ");
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&cause, format, arguments);
    va_end(arguments);

    /* The message is the reason phrase too: of a failed CONNECT, clients show no more than that. */
    autofree char *message = text_printable(buffer_text(&cause));
    autofree char *response = xformat("HTTP/1.1 %d %s\r\n"
                                      "Content-Type: text/plain; charset=utf-8\r\n"
                                      "Content-Length: %zu\r\n"
                                      "Connection: close\r\n\r\n%s\n",
                                      status, message, bytes_of(message).size + 1, message);
    proxy_write(p, bytes_of(response));
    return false;
}

bool proxy_deny(proxy *p, const destination *wanted, const char *reason, const char *remedy)
{
    proxy_record_denial(p, wanted, reason);
    return proxy_reject(p, HTTP_FORBIDDEN, "%s is blocked: %s; %s", destination_format(wanted).text,
                        reason, remedy);
}
