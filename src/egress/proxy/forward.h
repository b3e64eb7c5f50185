/* Makes a sandbox's HTTP request anew with libcurl, and streams the response back. */
#pragma once

#include "egress/proxy/proxy.h"
#include "egress/proxy/request.h"

/* Takes over `upstream`, which is connected to the server of `url`. `route`, or NULL, adds its
 * credential. */
void forward(proxy *p, const request *r, const http_url *url, int upstream,
             const egress_route *route);
