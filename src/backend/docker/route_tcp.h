#pragma once

#include "backend/docker/route.h"

/* Joins the socket `fd` to the engine, on a thread that lasts until either side hangs up.
 * The caller keeps its own descriptor. */
bool tcp_carry(const route *r, int fd, error *err);
