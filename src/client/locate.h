/* Finding the broker, or starting it: there is one for each user, engine and build. */
#pragma once

#include "client/client.h"

/* A connected socket, or -1. A private broker is the child `*child`, which the caller reaps. */
int broker_locate(pid_t *child, broker_choice choice, error *err);

/* Appends a connection, as an int, to each of this user's brokers, whatever its engine or build. */
bool broker_locate_all(buffer *fds, error *err);
