#include "broker/broker.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/random.h"
#include "broker/capacity.h"
#include "broker/pool.h"
#include "broker/roster.h"
#include "broker/session.h"
#include "broker/upkeep.h"

enum { CALLS_PATIENCE_MS = 10000, TEARDOWN_PATIENCE_MS = 60000, MOST_INSTALLATIONS = 2 };

/* Brokers on other machines may share the engine, and their locks cannot be seen from here. So the
 * owner is a random name that is kept in the state folder. */
static void identify(broker *b)
{
    b->id = random_id_new();
    b->roster = roster_new(b);

    autofree char *path = path_join(b->state_folder, "owner");
    if (symlink(b->id.text, path) == 0 || readlink(path, b->owner, sizeof b->owner - 1) < 0)
        memcpy(b->owner, b->id.text, sizeof b->id.text);
    b->identity = (backend_identity){b->owner, b->id.text};
    b->user = paths_user();
}

static void list_guarded(broker *b)
{
    strlist_add(&b->guarded, b->state_folder);
    strlist_adopt(&b->guarded, paths_runtime());
    strlist_adopt(&b->guarded, paths_config());
    strlist_add(&b->guarded, "/var/run/docker.sock");
    strlist_extend(&b->guarded, &b->engine.tried);
    if (b->engine.certificates)
        strlist_add(&b->guarded, b->engine.certificates);
    if (b->engine.url && text_starts_with(b->engine.url, "unix://"))
        strlist_add(&b->guarded, b->engine.url + strlen("unix://"));
}

broker *broker_new(bool shared, error *err)
{
    static broker instance = {.lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    broker *b = &instance;
    b->stop_signal = eventfd(0, EFD_CLOEXEC);
    if (b->stop_signal < 0) {
        fail_errno(err, ERROR_BROKER, "cannot start the broker");
        return NULL;
    }

    /* Tiers 1 and 2 need no engine, so a fault here is left for the Docker back end to report. */
    error ignored;
    endpoint_resolve(&b->engine, &ignored);
    b->state_folder = paths_state();
    b->started = b->last_run = clock_ms();
    identify(b);
    list_guarded(b);
    b->backends[BACKEND_DOCKER] = docker_backend_new(&b->identity);
    b->backends[BACKEND_PROCESS] = process_backend_new(&b->identity);
    b->backends[BACKEND_KUBERNETES] = kubernetes_backend_new(&b->identity, b->stop_signal);
    b->audit = audit_new(b->state_folder);
    b->turnstile = turnstile_new(capacity_in_force((capacity){0}));
    b->installations = turnstile_new((capacity){.calls = MOST_INSTALLATIONS});
    b->pool = pool_new(b, shared);
    b->sessions = shared ? sessions_new(b) : NULL;
    return b;
}

void broker_count(broker *b, size_t *counter, int change)
{
    LOCKED(&b->lock);
    *counter += (size_t)change;
    pthread_cond_broadcast(&b->changed);
}

void broker_request_stop(broker *b)
{
    b->stopping = true;
    eventfd_write(b->stop_signal, 1);
}

static void await_calls(broker *b)
{
    uint64_t deadline = clock_ms() + CALLS_PATIENCE_MS;
    LOCKED(&b->lock);
    while (b->calls > 0 && clock_wait(&b->changed, &b->lock, deadline))
        continue;
}

bool broker_finish(broker *b, error *err)
{
    broker_request_stop(b);
    pool_drain(b->pool);
    await_calls(b);
    bool saved = !b->sessions || sessions_save_all(b->sessions, NULL, err);
    roster_await_empty(b->roster, clock_ms() + TEARDOWN_PATIENCE_MS);
    if (b->sessions)
        upkeep_finish(b);
    roster_withdraw(b->roster);
    return saved;
}
