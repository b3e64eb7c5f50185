/* A guest's stream as the engine carries it: stdin as it is, stdout and stderr in frames. */
#pragma once

#include "backend/backend.h"

/* Takes over `fd`, an attached socket. */
guest_link *link_new(int fd, const char *container_id);
/* For the stream of an exec, on whose stdout the engine says why it could not start the guest. */
void link_expect_engine(guest_link *link);
