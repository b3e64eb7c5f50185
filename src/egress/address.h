/* IP addresses, and which of them belong to the public internet. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    sa_family_t family; /* AF_INET, AF_INET6, or AF_UNSPEC for none */
    uint8_t octets[16]; /* IPv4 uses the first four, and the rest are zero */
} ip_address;

typedef struct {
    char text[INET6_ADDRSTRLEN];
} address_text;

/* Takes only the standard spellings: four decimal numbers, or IPv6 without brackets. */
bool address_parse(ip_address *out, const char *text);
/* False unless `from` is IPv4 or IPv6. */
bool address_from_socket(ip_address *out, const struct sockaddr *from);
address_text address_format(const ip_address *address);
bool address_equal(const ip_address *a, const ip_address *b);

/* What keeps `address` from being public, such as "a private address"; NULL if it is public. */
const char *address_restriction(const ip_address *address);
bool address_is_loopback(const ip_address *address);
