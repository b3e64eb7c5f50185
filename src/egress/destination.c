#include "egress/destination.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

enum { LABEL_MOST_LENGTH = 63 };

static const char digits[] = "0123456789";

static bool parse_port(uint16_t *out, const char *text)
{
    size_t length = strspn(text, digits);
    if (length > 5 || text[length] != '\0')
        return false;
    unsigned long port = strtoul(text, NULL, 10);
    *out = (uint16_t)port;
    return port >= 1 && port <= UINT16_MAX;
}

/* No top-level domain is a number, so what ends in one is a faulty address and not a name. */
static bool is_host_name(const char *name)
{
    for (const char *label = name;;) {
        size_t length = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");
        if (length == 0 || length > LABEL_MOST_LENGTH)
            return false;
        if (label[length] != '.')
            return label[length] == '\0' && strspn(label, digits) < length;
        label += length + 1;
    }
}

static bool parse_ipv6(destination *out, const char *text)
{
    ip_address address;
    if (!address_parse(&address, text) || address.family != AF_INET6)
        return false;
    *out = destination_at(&address, 0);
    return true;
}

static bool parse_name_or_ipv4(destination *out, char *text)
{
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == '.')
        text[--length] = '\0';
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);

    /* inet_aton ignores whatever follows a space. */
    struct sockaddr_in ipv4 = {.sin_family = AF_INET};
    if (strspn(text, "0123456789abcdefx.") == length && inet_aton(text, &ipv4.sin_addr)) {
        ip_address address;
        address_from_socket(&address, (struct sockaddr *)&ipv4);
        *out = destination_at(&address, 0);
        return true;
    }
    if (length > HOST_MOST_LENGTH || !is_host_name(text))
        return false;
    *out = (destination){0};
    memcpy(out->host, text, length);
    return true;
}

bool destination_parse(destination *out, bytes text)
{
    if (text.size == 0 || memchr(text.data, '\0', text.size))
        return false;
    autofree char *host = xstrndup(text.data, text.size);
    char *bracket = *host == '[' ? strchr(host, ']') : NULL;
    char *after = bracket ? bracket + 1 : strchrnul(host, ':');

    uint16_t port = 0;
    if (*after && (*after != ':' || !parse_port(&port, after + 1)))
        return false;
    *(bracket ? bracket : after) = '\0';
    if (!(bracket ? parse_ipv6(out, host + 1) : parse_name_or_ipv4(out, host)))
        return false;
    out->port = port;
    return true;
}

destination destination_at(const ip_address *address, uint16_t port)
{
    destination d = {.address = *address, .port = port};
    snprintf(d.host, sizeof d.host, "%s", address_format(address).text);
    return d;
}

bool destination_is_address(const destination *d)
{
    return d->address.family != AF_UNSPEC;
}

destination_text destination_format(const destination *d)
{
    char port[sizeof ":65535"] = "";
    if (d->port)
        snprintf(port, sizeof port, ":%u", d->port);
    destination_text out;
    snprintf(out.text, sizeof out.text, d->address.family == AF_INET6 ? "[%s]%s" : "%s%s", d->host,
             port);
    return out;
}

bool url_parse(http_url *out, const char *text)
{
    out->secure = strncasecmp(text, "https://", strlen("https://")) == 0;
    if (!out->secure && strncasecmp(text, "http://", strlen("http://")) != 0)
        return false;
    const char *authority = strchr(text, '/') + 2;
    size_t length = strcspn(authority, "/?");
    if (!destination_parse(&out->server, (bytes){authority, length}))
        return false;
    if (!out->server.port)
        out->server.port = out->secure ? HTTPS_PORT : HTTP_PORT;
    out->rest = authority + length;
    return true;
}
