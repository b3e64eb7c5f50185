/* Lets a limited number of calls through at once, and keeps the rest in a fair queue.
 *
 * The next turn goes to the principal that has the fewest, and within that to the caller that has
 * the fewest; equals alternate. A full queue turns away the newest call of whoever has the most
 * in it. A flood therefore delays and refuses only its own calls. */
#pragma once

#include "broker/caller.h"

typedef struct turn turn;

/* What a call takes up while it has its turn. */
typedef struct {
    uint64_t memory;
    const void *sandbox; /* calls that name the same one share their memory; or NULL */
} turn_need;

/* A limit of 0 is none. With a `wait_ms`, a caller that is kept waiting gets a notice. */
turnstile *turnstile_new(capacity limits);
/* Turns that have begun are not cut short. */
void turnstile_set_limits(turnstile *t, capacity limits);

/* Fails with ERROR_OVERLOADED, or as soon as the caller gives up. */
turn *turn_await(turnstile *t, caller *c, turn_need need, error *err);
void turn_end(turn *mine);
DEFINE_OWNED(turn, turn_end)

typedef struct {
    uint64_t running, memory, queued, refused;
} turnstile_load;

turnstile_load turnstile_measure(turnstile *t);
