/* How much the broker takes on at once: what config.yaml says, within what the machine has. */
#pragma once

#include "broker/plan.h"
#include "broker/turnstile.h"

/* Fills in the defaults, and keeps to the descriptors that this process may open. */
capacity capacity_in_force(capacity configured);
/* Past this many, a connection is refused without a thread. */
size_t capacity_connections(void);

/* plan_resolve_image, for as many calls at once as could run or queue. A pull or an installation
 * may take minutes, so it comes before the call's turn. */
bool capacity_resolve(plan *p, caller *c, error *err);
/* Every call that uses a sandbox waits here. `session` is the one that it runs in, or NULL. */
turn *capacity_await(caller *c, const plan *p, const void *session, error *err);

/* For `ctrun status`. */
cJSON *capacity_describe(const caller *c);

uint64_t machine_memory(void);
