/* Connections to the shared broker, kept open from call to call. Any thread may use these. */
#pragma once

#include "client/client.h"

/* A spare connection, or a new one. No call on it may ask to hold its sandbox. */
client *spares_take(error *err);
/* Takes over `c`. */
void spares_return(client *c);
