#include "egress/rules.h"

#include <string.h>

#include "base/text.h"
#include "egress/egress.h"

typedef struct {
    bool subdomains; /* the hosts below `to.host`, and not that host itself */
    destination to;  /* without a port, 80 and 443 */
} host_rule;

static bool rule_parse(host_rule *out, const char *text)
{
    out->subdomains = text_starts_with(text, "*.");
    if (out->subdomains)
        text += strlen("*.");

    ip_address address;
    if (address_parse(&address, text))
        out->to = destination_at(&address, 0);
    else if (!destination_parse(&out->to, bytes_of(text)))
        return false;
    return !(out->subdomains && destination_is_address(&out->to));
}

static bool host_covers(const host_rule *outer, const host_rule *inner)
{
    if (text_equal(outer->to.host, inner->to.host))
        return outer->subdomains == inner->subdomains;
    if (!outer->subdomains || destination_is_address(&inner->to))
        return false;
    autofree char *suffix = xformat(".%s", outer->to.host);
    return text_ends_with(inner->to.host, suffix);
}

static bool port_covers(uint16_t outer, uint16_t inner)
{
    return outer == inner || (outer == 0 && (inner == HTTP_PORT || inner == HTTPS_PORT));
}

static bool rule_covers(const char *outer_text, const host_rule *inner)
{
    host_rule outer;
    return rule_parse(&outer, outer_text) && host_covers(&outer, inner) &&
           port_covers(outer.to.port, inner->to.port);
}

static const char *advice_for(const char *rule)
{
    if (strstr(rule, "://"))
        return "give the host alone, without a scheme or a path";
    if (strchr(rule, '/'))
        return "paths and address ranges cannot be listed; give one host or address";
    for (const char *c = rule; *c; c++)
        if ((unsigned char)*c > 0x7f)
            return "write an international name in its xn-- form";
    return "write HOST, *.HOST or an address, with :PORT unless that is 80 or 443";
}

bool egress_rule_check(const char *rule, error *err)
{
    host_rule parsed;
    if (!rule_parse(&parsed, rule))
        return fail(err, ERROR_USAGE, "\"%s\" is not a host to allow; %s", rule, advice_for(rule));

    /* Few who write 010.0.0.1 mean 8.0.0.1. */
    autofree char *written = xstrndup(rule, strcspn(rule, ":"));
    if (parsed.to.address.family == AF_INET && !text_equal(written, parsed.to.host))
        return fail(err, ERROR_USAGE,
                    "\"%s\" is an unusual way to write the address %s; use four decimal numbers",
                    written, parsed.to.host);
    return true;
}

bool egress_rule_covers(const char *outer, const char *inner)
{
    host_rule parsed;
    return rule_parse(&parsed, inner) && rule_covers(outer, &parsed);
}

uint16_t rule_port(const char *rule)
{
    host_rule parsed;
    return rule_parse(&parsed, rule) ? parsed.to.port : 0;
}

bool rules_allow(const strlist *allow, const destination *wanted)
{
    host_rule exactly = {.to = *wanted};
    strlist_each (rule, allow)
        if (rule_covers(rule, &exactly))
            return true;
    return false;
}

const char *rules_refuse_address(const strlist *allow, const strlist *own,
                                 const destination *resolved)
{
    if (rules_allow(allow, resolved))
        return NULL;
    const char *restriction = address_restriction(&resolved->address);
    if (!restriction && strlist_has(own, resolved->host))
        return "an address of this machine";
    return restriction;
}

bool egress_route_url_check(const char *url, error *err)
{
    http_url parsed;
    if (!url_parse(&parsed, url) || strpbrk(parsed.rest, "?# \t\r\n"))
        return fail(err, ERROR_USAGE,
                    "a route's URL is https://HOST[:PORT][/PATH], with no user name or query");
    if (!parsed.secure && !address_is_loopback(&parsed.server.address))
        return fail(err, ERROR_USAGE,
                    "the key for %s would travel unencrypted; use https, or a loopback address "
                    "such as 127.0.0.1",
                    parsed.server.host);
    return true;
}
