#include "broker/upkeep.h"

#include <malloc.h>
#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/process.h"
#include "broker/roster.h"
#include "broker/session.h"

enum {
    TICK_MS = 500,
    TRIM_INTERVAL_MS = 5000,
    EXPIRY_INTERVAL_MS = 60 * 60 * 1000,
    /* An engine may yet carry out a request whose sender has died or given up, so after trouble
     * sweeps follow at growing intervals. */
    SHORTEST_SWEEP_INTERVAL_MS = 2000,
    LONGEST_SWEEP_INTERVAL_MS = 60 * 1000,
    START_PATIENCE_MS = 10000,
};

typedef struct {
    broker *broker;
    strlist suspects, in_use;
} sweep;

static void sweep_free(sweep *s)
{
    strlist_free(&s->suspects);
    strlist_free(&s->in_use);
}

static bool note_suspect(void *context, const char *sandbox_id, const char *broker_id)
{
    sweep *s = context;
    if (!roster_is_tended(s->broker->roster, sandbox_id, broker_id))
        strlist_add(&s->suspects, sandbox_id);
    return false;
}

static bool is_condemned(void *context, const char *sandbox_id, const char *broker_id)
{
    (void)broker_id;
    const sweep *s = context;
    return strlist_has(&s->suspects, sandbox_id) && !strlist_has(&s->in_use, sandbox_id);
}

static void acquit_started(sweep *s)
{
    const broker *b = s->broker;
    for (size_t i = s->suspects.count; i-- > 0;)
        if (roster_is_tended(b->roster, s->suspects.items[i], b->id.text))
            strlist_remove(&s->suspects, i);
}

/* The records are read last. A session's record names its sandbox before a broker can let go of
 * that, so one that is untended first and unrecorded afterwards holds nobody's files. */
static void sweep_backend(broker *b, backend *engine)
{
    scoped(sweep) s = {.broker = b};
    engine->sweep(engine, note_suspect, &s);
    if (s.suspects.count == 0 || !roster_await_names(b->roster, clock_ms() + START_PATIENCE_MS))
        return;
    acquit_started(&s);
    if (s.suspects.count > 0 && sessions_tidy(&s.in_use, b->sessions))
        engine->sweep(engine, is_condemned, &s);
}

static void sweep_all(broker *b)
{
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        sweep_backend(b, b->backends[i]);
}

typedef struct {
    uint64_t next_expiry, next_trim, next_sweep, sweep_interval, mishaps;
} schedule;

static void do_chores(broker *b, schedule *s)
{
    roster_announce(b->roster);
    if (clock_ms() >= s->next_expiry) {
        scoped(strlist) in_use = {0};
        sessions_tidy(&in_use, b->sessions);
        s->next_expiry = clock_ms() + EXPIRY_INTERVAL_MS;
    }
    if (clock_ms() >= s->next_sweep) {
        b->mishaps += roster_bury(b->roster);
        sweep_all(b);
        s->sweep_interval = MIN(2 * s->sweep_interval, LONGEST_SWEEP_INTERVAL_MS);
        s->next_sweep = clock_ms() + s->sweep_interval;
    }
    if (s->mishaps != b->mishaps) {
        s->mishaps = b->mishaps;
        s->sweep_interval = SHORTEST_SWEEP_INTERVAL_MS;
        s->next_sweep = MIN(s->next_sweep, clock_ms() + s->sweep_interval);
    }
    sessions_save_idle(b->sessions);
    /* By itself the allocator gives back only the top of its heap, and a burst would stay. */
    if (clock_ms() >= s->next_trim) {
        malloc_trim(0);
        s->next_trim = clock_ms() + TRIM_INTERVAL_MS;
    }
}

/* Its work counts as a call, so that the broker does not exit in the middle of it. */
static void *keep_house(void *argument)
{
    broker *b = argument;
    schedule s = {.sweep_interval = LONGEST_SWEEP_INTERVAL_MS};
    while (!b->stopping) {
        broker_count(b, &b->calls, 1);
        do_chores(b, &s);
        broker_count(b, &b->calls, -1);
        poll(&(struct pollfd){b->stop_signal, POLLIN, 0}, 1, TICK_MS);
    }
    return NULL;
}

bool upkeep_start(broker *b, error *err)
{
    return thread_spawn(keep_house, b, err);
}

void upkeep_finish(broker *b)
{
    if (b->mishaps > 0)
        sweep_all(b);
}
