/* Serves one front end's calls, one after another. */
#pragma once

#include "broker/broker.h"

/* Takes over `fd`, and returns when the front end has gone or the broker stops. */
void connection_serve(broker *b, int fd);

/* The same on a thread of its own. One connection too many is told so, and closed. */
void connection_start(broker *b, int fd);

/* Sends the result of stopping to those who asked for it. `problem` is NULL if all went well. Their
 * connections close with the process, which is how they learn that it has gone. */
void connection_answer_stop(const error *problem);
