/* One call on a guest. It belongs to one thread, and keeps its sandbox's struct alive. */
#pragma once

#include "broker/sandbox.h"

/* How long a guest that has nothing to wait for may stay silent. Waiting uses this up, and the
 * bytes that move earn it back, so a trickle of frames keeps no call open. */
enum { CHANNEL_PATIENCE_MS = 30000 };

struct channel {
    LIST_ENTRY(channel) link;
    sandbox *sandbox;
    uint32_t id;
    int signal; /* readable when frames or credit have come, or the sandbox is lost */
    buffer out, in;
    size_t owed; /* taken, but not yet credited */
    bool ended;  /* by the guest */
    uint64_t patience_us;

    /* Under the sandbox's lock: */
    buffer arrived;
    int64_t window;     /* what may still be sent */
    size_t outstanding; /* received, but not yet credited */
};

/* Queues the opening frame. */
channel *channel_open(sandbox *s, frame_type type, bytes fields, error *err);
/* For a channel that the guest opened. */
channel *channel_accept(sandbox *s, uint32_t id, error *err);
/* A call that has not ended is dropped at once, and what it started is killed. */
void channel_close(channel *c);
DEFINE_OWNED(channel, channel_close)

/* Queues a frame. */
void channel_send(channel *c, frame_type type, bytes payload);
bool channel_has_room(channel *c);
/* Returns credit for all the frames taken so far. */
void channel_acknowledge(channel *c);
bool channel_flush(channel *c, error *err);

/* Moves what has arrived to where channel_take finds it. False once the sandbox is lost and
 * nothing is left. */
bool channel_collect(channel *c, error *err);
/* The payload lasts until the next collection. */
bool channel_take(channel *c, frame *out);

/* How many more milliseconds to wait for the guest. */
int channel_patience(const channel *c);
void channel_spend_patience(channel *c, uint64_t since_us);
void channel_renew_patience(channel *c);

/* For a thread with nothing else to watch. Each fails if the guest ends the call with an error. */
bool channel_await(channel *c, frame *out, error *err);
bool channel_await_room(channel *c, error *err);
bool channel_await_end(channel *c, error *err);

bool channel_fail_silent(error *err);
bool channel_fail_out_of_turn(const frame *f, error *err);

/* For the thread that reads the stream, with the sandbox's lock held. */
bool channels_deliver(sandbox *s, const frame *f, error *err);
void channels_wake(sandbox *s);
