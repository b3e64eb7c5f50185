/* The way to an engine: a Unix socket, ssh, or TCP. Whichever it is, a connection is a Unix
 * socket, which one thread may read while others write: a remote route listens on one for this
 * process alone, and carries each connection from there. */
#pragma once

#include <pthread.h>

#include "base/endpoint.h"
#include "base/text.h"

enum { ROUTE_CONNECT_SECONDS = 10 };

typedef enum { ROUTE_UNIX, ROUTE_SSH, ROUTE_TCP } route_kind;

/* It does not change once open, so threads may share it. */
typedef struct {
    route_kind kind;
    char *name;         /* for messages: the socket's path, or else the URL */
    char *socket;       /* the path to connect to */
    char *host, *port;  /* an IPv6 address is in brackets; the port may be NULL for ssh */
    char *user, *path;  /* ssh: who logs in, and the socket over there; either may be NULL */
    char *certificates; /* TCP: the folder of ca.pem, cert.pem and key.pem; NULL for no TLS */
    int complaints;     /* a file in memory, to which whatever carries a connection may write */
    int listener, door; /* a remote route's socket, and the file that `socket` leads to */
    pthread_t doorman;
} route;

route *route_parse(const endpoint *place, error *err);
bool route_open(route *r, error *err);
void route_free(route *r);
DEFINE_OWNED(route, route_free)

/* Returns -1 with errno set. A remote route connects in the background, and if that fails the
 * stream just ends. */
int route_connect(const route *r);

/* The last line that ssh or TLS has complained with since the last call, or NULL. The caller frees
 * it. */
char *route_take_complaint(const route *r);
