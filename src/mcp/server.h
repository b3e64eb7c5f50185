/* The Model Context Protocol on stdin and stdout. */
#pragma once

#include "tools/offer.h"

/* Serves until stdin ends or a signal asks it to stop, and cancels what still runs then. */
bool server_run(const offer *o, error *err);
