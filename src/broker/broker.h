/* ctrund: the one place for profiles, policy, audit, the pool, sessions and back ends.
 *
 * Each connection has a thread, which takes its calls through their steps in order, and each
 * sandbox has one that reads its stream. */
#pragma once

#include <stdatomic.h>

#include "audit/audit.h"
#include "backend/backend.h"
#include "base/endpoint.h"
#include "base/text.h"
#include "profile/profile.h"

typedef struct pool pool;
typedef struct sessions sessions;

typedef struct {
    char *state_folder;
    char *user; /* the default principal */
    endpoint engine;
    strlist guarded; /* what no sandbox may be given */
    char owner[33];
    random_id id;
    backend_identity identity;
    backend *backends[BACKEND_COUNT];
    audit_log *audit;
    pool *pool;
    sessions *sessions; /* NULL in a private broker */

    atomic_bool stopping;
    int stop_signal; /* readable once `stopping` is set */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t calls, sandboxes; /* under way, and not yet destroyed */
    uint64_t runs, started, last_run;
} broker;

/* A shared broker has a pool and sessions. It lasts as long as the process. */
broker *broker_new(bool shared, error *err);

/* Whether the broker called `id`, of the same state folder, still runs. */
bool broker_is_alive(const broker *b, const char *id);

/* Adds to one of the counters, and wakes whoever waits on them. */
void broker_count(broker *b, size_t *counter, int change);

/* Cancels the calls under way and takes no more. Safe in a signal handler. */
void broker_request_stop(broker *b);
/* Saves the sessions and destroys the sandboxes. False if a session could not be saved; its
 * container is then left for the next broker. */
bool broker_finish(broker *b, error *err);
