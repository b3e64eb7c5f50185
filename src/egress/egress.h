/* The host's side of a sandbox's proxy. What a sandbox sends is parsed in a process of its own,
 * which cannot reach the engine. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* Whether `rule` is HOST, *.HOST, an address, or one of those and :PORT. */
bool egress_rule_check(const char *rule, error *err);
/* Whether `outer` allows all that `inner` does. */
bool egress_rule_covers(const char *outer, const char *inner);

typedef struct {
    const char *name;   /* the code calls SANDBOX_PROXY_URL/NAME/... */
    const char *url;    /* where that goes */
    const char *header; /* a whole header line, key included */
    const char *key;    /* the part of that line which must never reach the sandbox */
} egress_route;

/* Whether a key may be sent to `url`: HTTPS, or plain HTTP to a loopback address. */
bool egress_route_url_check(const char *url, error *err);

typedef struct {
    const strlist *allow;
    const egress_route *routes;
    size_t route_count;
} egress_rules;

/* The caller closes both together; that ends the work behind them at once. */
typedef struct {
    int stream;  /* a socket: what the code sent goes in, and the replies come out */
    int denials; /* a line "HOST:PORT\tREASON" for each, written before its 403 is */
} egress_connection;

/* Serves one connection from a sandbox. Safe to call from several threads. */
bool egress_connect(egress_connection *out, const egress_rules *rules, error *err);

/* Sets the variables that send ordinary programs to the guest's proxy; those that `env` has
 * already are kept. Node ignores them, so it is told to load a script, which the caller puts into
 * the sandbox at EGRESS_NODE_PRELOAD. */
void egress_set_variables(strlist *env);

#define EGRESS_NODE_PRELOAD "/tmp/.ctrun-proxy.cjs"
bytes egress_node_preload(void);
