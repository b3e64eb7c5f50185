/* A tunnel that carries TLS. */
#pragma once

#include "egress/proxy/proxy.h"

/* Checks that the ClientHello is for `server`, and then copies bytes both ways to their ends. */
void tunnel_carry_tls(proxy *p, const destination *server, int upstream);
