/* Decides what a connection asks for. It gets one request or one tunnel, and no more. */
#pragma once

#include "egress/proxy/proxy.h"

void serve(proxy *p);
