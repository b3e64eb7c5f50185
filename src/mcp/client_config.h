/* The block that tells an MCP client how to start this server. */
#pragma once

#include "tools/offer.h"

bool client_config_print(const offer *o, error *err);
