/* The server name in a TLS ClientHello. */
#pragma once

#include "egress/destination.h"

enum { TLS_HANDSHAKE = 22, HELLO_MOST_SIZE = 64 * KIB, HELLO_MOST_RECORDS = 128 };

typedef enum { HELLO_INCOMPLETE, HELLO_MALFORMED, HELLO_COMPLETE } hello_state;

/* `records` is all that the client has sent. The host of `name` is empty if it gives none. */
hello_state hello_server_name(destination *name, bytes records);
