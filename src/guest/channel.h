/* One call, as the guest sees it. Each kind of call embeds this as its first member. */
#pragma once

#include "guest/guest.h"
#include "wire/tree_source.h"

typedef struct {
    /* A frame after the first. May be NULL. */
    void (*receive)(channel *c, const frame *f);
    /* Does whatever can be done without blocking; runs on every turn. May be NULL. */
    void (*advance)(channel *c);
    /* Frees all but the channel itself. The call may be in any state. May be NULL. */
    void (*release)(channel *c);
} channel_kind;

struct channel {
    TAILQ_ENTRY(channel) link;
    guest *guest;
    const channel_kind *kind;
    uint32_t id;
    int64_t window; /* what may still be sent */
    size_t owed;    /* received and dealt with, but not yet credited */
    bool ended;
};

/* `size` is that of the struct that embeds the channel. */
void *channel_open(guest *g, uint32_t id, const channel_kind *kind, size_t size);
/* Sends END; `err` is NULL for success. The channel is freed after this turn. */
void channel_end(channel *c, const error *err);

void channel_send(channel *c, frame_type type, bytes payload);
bool channel_has_room(const channel *c);
/* Sends one read of `fd`, and returns as read(2) does. */
ssize_t channel_send_read(channel *c, frame_type type, int fd);
/* Sends as much of `source` as the window allows, and ends the channel when it is done. */
void channel_send_tree(channel *c, tree_source *source);

/* Says that `cost` bytes of received frames have been dealt with. */
void channel_acknowledge(channel *c, size_t cost);

/* A received stream on its way into a descriptor. */
typedef struct {
    buffer waiting;
    size_t unacknowledged;
    bool ended;
    bool unread; /* its reader has gone */
} inflow;

void inflow_add(inflow *flow, const frame *f);
/* Writes what `fd` takes; once nothing reads it, the rest is dropped. True when the stream has
 * ended and is all written. */
bool inflow_advance(inflow *flow, channel *c, int fd);

/* Hands `f` to its channel, if that is still open. */
void channels_deliver(guest *g, const frame *f);
void channels_advance(guest *g);
/* Drops every channel, without a word to the broker. */
void channels_abandon(guest *g);
