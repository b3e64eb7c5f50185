#include "egress/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/memory.h"

static const char loopback[] = "a loopback address", private_use[] = "a private address",
                  link_local[] = "a link-local address", multicast[] = "a multicast address",
                  reserved[] = "a reserved address";

typedef struct {
    const char *first;
    unsigned bits;
    const char *restriction;
} address_range;

/* The first row that holds an address decides. */
static const address_range ranges[] = {
    {"0.0.0.0", 8, reserved},
    {"10.0.0.0", 8, private_use},
    {"100.64.0.0", 10, "a carrier-grade NAT address"},
    {"127.0.0.0", 8, loopback},
    {"168.63.129.16", 32, "Azure's platform address"},
    {"169.254.0.0", 16, link_local},
    {"172.16.0.0", 12, private_use},
    {"192.0.0.0", 24, reserved},
    {"192.0.2.0", 24, reserved},
    {"192.88.99.0", 24, reserved},
    {"192.168.0.0", 16, private_use},
    {"198.18.0.0", 15, reserved},
    {"198.51.100.0", 24, reserved},
    {"203.0.113.0", 24, reserved},
    {"224.0.0.0", 4, multicast},
    {"240.0.0.0", 4, reserved},
    {"0.0.0.0", 0, NULL},

    {"::1", 128, loopback},
    {"::ffff:0:0", 96, "an IPv4-mapped address"},
    {"2001::", 23, reserved}, /* Teredo, which can carry any IPv4 address, is in here */
    {"2001:db8::", 32, reserved},
    {"2002::", 16, "a 6to4 address"},
    {"3fff::", 20, reserved},
    {"2000::", 3, NULL},
    {"fc00::", 7, private_use},
    {"fe80::", 10, link_local},
    {"ff00::", 8, multicast},
};

static const address_range nat64 = {"64:ff9b::", 96, NULL};

bool address_parse(ip_address *out, const char *text)
{
    ip_address address = {.family = strchr(text, ':') ? AF_INET6 : AF_INET};
    if (inet_pton(address.family, text, address.octets) != 1)
        return false;
    *out = address;
    return true;
}

bool address_from_socket(ip_address *out, const struct sockaddr *from)
{
    *out = (ip_address){.family = from->sa_family};
    if (from->sa_family == AF_INET)
        memcpy(out->octets, &((const struct sockaddr_in *)from)->sin_addr, 4);
    else if (from->sa_family == AF_INET6)
        memcpy(out->octets, &((const struct sockaddr_in6 *)from)->sin6_addr, 16);
    else
        return false;
    return true;
}

address_text address_format(const ip_address *address)
{
    address_text out = {""};
    inet_ntop(address->family, address->octets, out.text, sizeof out.text);
    return out;
}

bool address_equal(const ip_address *a, const ip_address *b)
{
    return a->family == b->family && memcmp(a->octets, b->octets, sizeof a->octets) == 0;
}

static bool range_holds(const address_range *range, const ip_address *address)
{
    ip_address first;
    if (!address_parse(&first, range->first) || first.family != address->family)
        return false;
    unsigned whole = range->bits / 8, rest = range->bits % 8;
    return memcmp(first.octets, address->octets, whole) == 0 &&
           (rest == 0 || (first.octets[whole] ^ address->octets[whole]) >> (8 - rest) == 0);
}

static const char *look_up_restriction(const ip_address *address)
{
    for (size_t i = 0; i < COUNT(ranges); i++)
        if (range_holds(&ranges[i], address))
            return ranges[i].restriction;
    return reserved;
}

const char *address_restriction(const ip_address *address)
{
    if (!range_holds(&nat64, address))
        return look_up_restriction(address);

    /* An IPv6-only network reaches every IPv4 host this way, so the address inside decides. */
    ip_address inner = {.family = AF_INET};
    memcpy(inner.octets, address->octets + 12, 4);
    return look_up_restriction(&inner);
}

bool address_is_loopback(const ip_address *address)
{
    return look_up_restriction(address) == loopback;
}
