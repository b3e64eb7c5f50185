#pragma once

#include "backend/docker/route.h"

/* Joins the socket `fd` to the engine, through an ssh that lasts until either side hangs up.
 * The caller keeps its own descriptor. */
bool ssh_carry(const route *r, int fd, error *err);
