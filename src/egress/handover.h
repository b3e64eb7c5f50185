/* How the broker gives a connection to ctrun-egress: one message on a packet socket, which holds
 * nothing but descriptors. */
#pragma once

#include <stdbool.h>

enum {
    HANDOVER_STREAM,
    HANDOVER_DENIALS,
    HANDOVER_RULES, /* a file of JSON: `allow`, and `routes` with the fields of egress_route */
    HANDOVER_COUNT,
};

/* False with errno set. */
bool handover_send(int control, const int fds[HANDOVER_COUNT]);
/* False once the broker has gone. The caller closes the descriptors. */
bool handover_receive(int fds[HANDOVER_COUNT], int control);
