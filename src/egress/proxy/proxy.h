/* One connection from a sandbox: its rules, what it has sent, and the proxy's own answers. */
#pragma once

#include "base/json.h"
#include "egress/destination.h"
#include "egress/egress.h"

enum {
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_TIMEOUT = 408,
    HTTP_HEAD_TOO_LARGE = 431,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_BAD_GATEWAY = 502,
    HTTP_UNAVAILABLE = 503,
};

/* How long a request's head, a ClientHello or connecting to a server may take. */
enum { OPENING_MOST_MS = 30000 };

/* It lasts as long as its process, and is never freed. */
typedef struct {
    int stream, denials;
    buffer input; /* read from `stream` and not yet used */
    strlist allow;
    egress_route *routes;
    size_t route_count;
    strlist own_addresses; /* this machine's */
} proxy;

/* Reads the rules from `file`, which it closes, and lists the machine's addresses. */
bool proxy_load(proxy *p, int file, error *err);

/* Adds to `input`. False at the end of the stream, or with errno ETIMEDOUT at `deadline`. */
bool proxy_read(proxy *p, uint64_t deadline);
bool proxy_write(proxy *p, bytes data);
/* Ends the reply, and lets a sender that is still busy finish, so that it gets to read it. */
void proxy_finish(proxy *p);

/* Tells the broker, for the audit log and `blocked_hosts`. */
void proxy_record_denial(proxy *p, const destination *wanted, const char *reason);

/* Each answers with an error and returns false. A denial is recorded first. */
PRINTF(3, 4) bool proxy_reject(proxy *p, int status, const char *format, ...);
bool proxy_deny(proxy *p, const destination *wanted, const char *reason, const char *remedy);
