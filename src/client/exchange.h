/* The frames of one call, on a connection that is already there. */
#pragma once

#include "client/client.h"

typedef struct {
    int fd;
    uint32_t calls;
    bool spent; /* it cannot carry another call */
    bool heard; /* the broker has answered the last call with something */
    buffer in, out;
} connection;

/* NULL where no result came. */
cJSON *exchange_call(connection *c, const client_call *call, error *err);
