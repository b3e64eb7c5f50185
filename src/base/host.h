/* Hosts as they stand in a URL. */
#pragma once

#include <stdbool.h>

/* `localhost` or a loopback address; an IPv6 one with or without its brackets. */
bool host_is_loopback(const char *host);
