/* What only a Unix socket can do. */
#pragma once

#include <sys/socket.h>

#include "base/buffer.h"

enum { SOCKET_MOST_FDS = 4 };

/* Who is at the other end. If the kernel does not say, its IDs are nobody's. */
struct ucred socket_peer(int socket);

/* One sendmsg(2) of `data`, which is not empty, with `count` descriptors. */
ssize_t socket_send_fds(int socket, bytes data, const int *fds, size_t count);
/* Takes one byte. False unless exactly `count` descriptors came with it. */
bool socket_receive_fds(int *fds, size_t count, int socket);
