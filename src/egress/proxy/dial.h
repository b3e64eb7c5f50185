/* Connecting to servers. A name is resolved once, and the address that was checked is the one
 * that is connected to. Each returns a non-blocking socket, or answers the sandbox and returns
 * -1. */
#pragma once

#include "egress/proxy/proxy.h"

/* For a server that the sandbox names. A name that is not allowed is not even resolved. */
int dial_allowed(proxy *p, const destination *server);
/* For a route's server, which the profile names and which may therefore be anywhere. */
int dial_trusted(proxy *p, const destination *server);
