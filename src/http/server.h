/* The HTTP server: libmicrohttpd, with a thread for each connection. */
#pragma once

#include "http/request.h"

typedef struct server server;

/* `address` is HOST:PORT. Says where it listens. */
server *server_start(const char *address, request_limits limits, error *err);
/* Takes no more connections, and refuses new requests on those that are open. */
void server_drain(server *s);
/* Closes every connection, waits for their threads and frees the server. */
void server_stop(server *s);
