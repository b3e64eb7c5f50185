/* A request's way in: admission from its headers, then its body, then its handler. Each step either
 * moves on or sets the reply, after which the rest of the body is dropped. */
#pragma once

#include "http/request.h"

void intake_admit(request *r, const char *method, const char *path);
void intake_receive(request *r, bytes piece);
void intake_handle(request *r);

/* Whether a request that has been refused is answered without waiting for its body. That closes
 * the connection, and a client that is still sending may then miss the answer. */
bool intake_answers_early(const request *r);
