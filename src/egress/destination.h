/* A host and a port, in the one spelling in which they are compared, shown and resolved. */
#pragma once

#include "base/buffer.h"
#include "egress/address.h"

enum { HOST_MOST_LENGTH = 253, HTTP_PORT = 80, HTTPS_PORT = 443 };

typedef struct {
    char host[HOST_MOST_LENGTH + 1]; /* lower case, with no brackets and no final dot */
    ip_address address;              /* where `host` is one */
    uint16_t port;                   /* or 0 */
} destination;

/* Reads HOST or HOST:PORT, with IPv6 in brackets. What the resolver would take for an address,
 * such as 0x7f.1, becomes that address. */
bool destination_parse(destination *out, bytes text);
destination destination_at(const ip_address *address, uint16_t port);
bool destination_is_address(const destination *d);

typedef struct {
    char text[HOST_MOST_LENGTH + sizeof "[]:65535"];
} destination_text;

destination_text destination_format(const destination *d);

typedef struct {
    bool secure;
    destination server; /* always with a port */
    const char *rest;   /* the path and query, within the text that was parsed; may be empty */
} http_url;

/* Reads an http or https URL that has no user name. */
bool url_parse(http_url *out, const char *text);
