/* The sandbox's only way out: a port on its loopback interface, each connection to which is relayed
 * to the broker. The guest does not look at what passes. */
#pragma once

#include "guest/guest.h"

bool proxy_listen(guest *g, error *err);
void proxy_advance(guest *g);
