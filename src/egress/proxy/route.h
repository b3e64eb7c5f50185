/* Credential routes: requests to the proxy itself, which it makes again with a key added. */
#pragma once

#include "egress/proxy/proxy.h"
#include "egress/proxy/request.h"

/* `target` is /NAME and whatever follows it. */
void route_serve(proxy *p, const request *r, const char *target);

/* Whether some server could take the path in `rest` to lead above where it starts. */
bool route_path_escapes(const char *rest);
