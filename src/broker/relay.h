/* Carries one call between a front end and a guest. Neither side can make it buffer more than a
 * window, and neither can hold up the other's frames. */
#pragma once

#include "broker/channel.h"

typedef struct relay relay;
struct relay {
    caller *caller;
    channel *channel;
    /* Gets each of the guest's frames but END. */
    bool (*on_frame)(relay *self, const frame *f, error *err);
    bool awaits_tree; /* from the caller */
    bool owes_tree;   /* the guest has yet to end one */
    /* 0: the guest is expected to keep the call moving. Otherwise it may be silent until then. */
    uint64_t deadline;
    bool behind_cells; /* until it starts, it waits for the sandbox's other REPL cells */
    bool overdue;      /* the relay failed because that time passed */
    bool stoppable;    /* CANCEL brings the call to an orderly end */
    bool stopped;
};

/* Sends PROCEED, and returns when the guest has ended the call. */
bool relay_run(relay *r, error *err);
/* Sends CANCEL, once. */
void relay_stop(relay *r);
