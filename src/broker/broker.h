/* ctrund: the one place for profiles, policy, audit, the pool, sessions and back ends.
 *
 * Each connection has a thread, which takes its calls through their steps in order, and each
 * sandbox has one that reads its stream. */
#pragma once

#include <stdatomic.h>

#include "audit/audit.h"
#include "backend/backend.h"
#include "base/endpoint.h"
#include "base/random.h"
#include "base/text.h"
#include "profile/profile.h"

typedef struct pool pool;
typedef struct roster roster;
typedef struct sessions sessions;
typedef struct turnstile turnstile;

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
    roster *roster;
    turnstile *turnstile;     /* for the calls that use a sandbox */
    turnstile *installations; /* of packages */
    pool *pool;
    sessions *sessions; /* NULL in a private broker */

    _Atomic uint64_t mishaps; /* each may have left a sandbox behind */
    atomic_bool stopping;
    int stop_signal; /* readable once `stopping` is set */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t calls, connections;
    uint64_t runs, started, last_run;
} broker;

/* A shared broker has a pool and sessions. It lasts as long as the process. */
broker *broker_new(bool shared, error *err);

/* Adds to one of the counters, and wakes whoever waits on them. */
void broker_count(broker *b, size_t *counter, int change);

/* Cancels the calls under way and takes no more. Safe in a signal handler. */
void broker_request_stop(broker *b);
/* Saves the sessions and destroys the sandboxes. False if a session could not be saved; its
 * container is then left for the next broker. */
bool broker_finish(broker *b, error *err);
