/* A request's body, without its framing. The server gets it framed anew, and never sees what
 * follows it, so no second request can ride along. */
#pragma once

#include "egress/proxy/proxy.h"
#include "egress/proxy/request.h"

typedef struct {
    proxy *source;
    uint64_t left; /* of the body, or of this chunk */
    enum { CHUNKS_DONE, CHUNKS_FIRST, CHUNKS_LATER } chunks;
} body_reader;

body_reader body_open(proxy *source, const request *r);
/* Like read(2): 0 at the end, and -1 if the body is malformed or cut short. */
ssize_t body_read(body_reader *body, char *into, size_t most);
