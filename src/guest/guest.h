/* ctrun-guest is PID 1 of every sandbox. It has one thread and forks only to start programs, so it
 * can still move files and kill when the code has used up every pid.
 *
 * It has the code's uid. What keeps the code out is that the kernel lets no signal from within the
 * namespace kill its init, and that the guest is not dumpable; gvisor.h has what differs there. */
#pragma once

#include <sys/queue.h>

#include "base/strlist.h"
#include "guest/cgroup.h"
#include "guest/changes.h"
#include "guest/children.h"
#include "guest/poller.h"
#include "guest/warden.h"
#include "wire/frame.h"

typedef struct channel channel;
typedef struct nursery nursery;

/* Where a sandbox that runs one call at a time keeps what it has compiled. */
#define KEPT_BUILD_FOLDER "/tmp/.ctrun-build"

typedef struct {
    poller poller;
    buffer in, out; /* the stream to the broker */
    TAILQ_HEAD(, channel) channels;

    bool recovering; /* not PID 1, and here only to export /work */
    bool on_gvisor;  /* it was started as gvisor.h says */
    bool greeted;
    uint64_t keep_ms; /* above 0 in a session: how long /work outlasts a lost broker */
    bool restored;    /* the session had another sandbox before this one */

    strlist env; /* what every program starts from */
    cgroup cgroup;
    warden warden;
    children children;
    changes changes;
    LIST_HEAD(, nursery) nurseries;
    char *built;           /* the key of what KEPT_BUILD_FOLDER holds */
    uint64_t own_settings; /* process_settings of the guest before any code ran */

    int proxy; /* the listening socket, or -1 */
    uint32_t relays_opened, relays;
} guest;
