#include "broker/turnstile.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/clock.h"

enum { NOTICE_AFTER_MS = 2000 };

/* A principal, or one caller of a principal, for as long as it has calls here. */
typedef struct party {
    LIST_ENTRY(party) link;
    char *principal;
    pid_t job; /* WHOLE_PRINCIPAL, or the caller's */
    size_t calls, running, queued;
    uint64_t rank;      /* the lower, the longer since it came or had a turn */
    uint64_t served_ms; /* when its last turn began */
    bool notified;
} party;

enum { WHOLE_PRINCIPAL = -1 };
enum { PRINCIPAL, CALLER, LEVELS };

struct turn {
    TAILQ_ENTRY(turn) link;
    turnstile *turnstile;
    party *parties[LEVELS];
    turn_need need;
    size_t places; /* in the queue */
    enum { TURN_QUEUED, TURN_RUNNING, TURN_REFUSED } state;
    int signal; /* readable once it is no longer queued; -1 unless it has had to wait */
};

struct turnstile {
    pthread_mutex_t lock;
    capacity limits;
    TAILQ_HEAD(, turn) queued, running; /* each in order of arrival */
    LIST_HEAD(, party) parties;
    turnstile_load load;
    size_t places;
    uint64_t ranks;
};

turnstile *turnstile_new(capacity limits)
{
    turnstile *t = NEW(turnstile);
    *t = (turnstile){.lock = PTHREAD_MUTEX_INITIALIZER, .limits = limits};
    TAILQ_INIT(&t->queued);
    TAILQ_INIT(&t->running);
    return t;
}

static party *party_join(turnstile *t, const char *principal, pid_t job)
{
    party *p = LIST_FIRST(&t->parties);
    while (p && !(p->job == job && text_equal(p->principal, principal)))
        p = LIST_NEXT(p, link);
    if (!p) {
        p = NEW(party);
        *p = (party){.principal = xstrdup(principal), .job = job, .rank = ++t->ranks};
        LIST_INSERT_HEAD(&t->parties, p, link);
    }
    p->calls++;
    return p;
}

static void party_leave(party *p)
{
    if (--p->calls > 0)
        return;
    LIST_REMOVE(p, link);
    free(p->principal);
    free(p);
}

static bool deserves_more(const turn *a, const turn *b)
{
    for (size_t level = 0; level < LEVELS; level++) {
        const party *x = a->parties[level], *y = b->parties[level];
        if (x != y)
            return x->running != y->running ? x->running < y->running : x->rank < y->rank;
    }
    return false;
}

static bool has_queued_less(const turn *a, const turn *b)
{
    for (size_t level = 0; level < LEVELS; level++)
        if (a->parties[level]->queued != b->parties[level]->queued)
            return a->parties[level]->queued < b->parties[level]->queued;
    return false;
}

static void enqueue(turnstile *t, turn *mine)
{
    TAILQ_INSERT_TAIL(&t->queued, mine, link);
    t->load.queued++;
    t->places += mine->places;
    for (size_t level = 0; level < LEVELS; level++)
        mine->parties[level]->queued += mine->places;
}

static void dequeue(turnstile *t, turn *leaving)
{
    TAILQ_REMOVE(&t->queued, leaving, link);
    t->load.queued--;
    t->places -= leaving->places;
    for (size_t level = 0; level < LEVELS; level++)
        leaving->parties[level]->queued -= leaving->places;
    if (leaving->signal >= 0)
        eventfd_write(leaving->signal, 1);
}

/* A running call in the same sandbox, or NULL. Of such calls, one is charged for all. */
static turn *find_companion(const turnstile *t, const turn *mine)
{
    turn *other = mine->need.sandbox ? TAILQ_FIRST(&t->running) : NULL;
    while (other && other->need.sandbox != mine->need.sandbox)
        other = TAILQ_NEXT(other, link);
    return other;
}

/* No call counts for more than half, or it would stop the queue until every other had ended. */
static bool begin_if_room(turnstile *t, turn *next)
{
    const capacity *most = &t->limits;
    uint64_t memory = find_companion(t, next) ? 0 : MIN(next->need.memory, most->memory / 2);
    if (t->load.running >= most->calls || (memory > 0 && t->load.memory + memory > most->memory))
        return false;

    dequeue(t, next);
    TAILQ_INSERT_TAIL(&t->running, next, link);
    next->state = TURN_RUNNING;
    next->need.memory = memory;
    t->load.memory += memory;
    t->load.running++;
    for (size_t level = 0; level < LEVELS; level++) {
        next->parties[level]->running++;
        next->parties[level]->rank = ++t->ranks;
        next->parties[level]->served_ms = clock_ms();
    }
    return true;
}

static void finish(turnstile *t, turn *mine)
{
    TAILQ_REMOVE(&t->running, mine, link);
    turn *heir = find_companion(t, mine);
    if (heir)
        heir->need.memory += mine->need.memory;
    else
        t->load.memory -= mine->need.memory;
    t->load.running--;
    for (size_t level = 0; level < LEVELS; level++) {
        mine->parties[level]->running--;
        mine->parties[level]->rank = ++t->ranks;
    }
}

/* Smaller calls do not pass one that is waiting for memory, which would then never get it. */
static void give_turns(turnstile *t)
{
    for (turn *next, *other; (next = TAILQ_FIRST(&t->queued));) {
        TAILQ_FOREACH (other, &t->queued, link)
            if (deserves_more(other, next))
                next = other;
        if (!begin_if_room(t, next))
            return;
    }
}

static void refuse(turnstile *t, turn *unlucky)
{
    dequeue(t, unlucky);
    unlucky->state = TURN_REFUSED;
    t->load.refused++;
}

static void trim_queue(turnstile *t)
{
    while (t->limits.queue > 0 && t->places > t->limits.queue) {
        turn *last = TAILQ_FIRST(&t->queued), *other;
        TAILQ_FOREACH (other, &t->queued, link)
            if (!has_queued_less(other, last))
                last = other;
        refuse(t, last);
    }
}

void turnstile_set_limits(turnstile *t, capacity limits)
{
    LOCKED(&t->lock);
    if (memcmp(&t->limits, &limits, sizeof limits) == 0)
        return;
    t->limits = limits;
    give_turns(t);
}

/* A caller whose other calls are getting turns is not being kept waiting, however long its line. */
static bool await_signal(turn *mine, caller *c, error *err)
{
    turnstile *t = mine->turnstile;
    party *own = mine->parties[CALLER];
    for (uint64_t came = clock_ms(); mine->state == TURN_QUEUED;) {
        uint64_t since = MAX(came, own->served_ms), waited = clock_ms() - since;
        uint64_t most = t->limits.wait_ms;
        if (most > 0 && waited >= most) {
            refuse(t, mine);
            return fail(err, ERROR_OVERLOADED,
                        "the broker is at its capacity, and no turn came in %s; nothing ran, so "
                        "try again later",
                        format_duration(most).text);
        }
        if (most > 0 && waited >= NOTICE_AFTER_MS && !own->notified) {
            own->notified = true;
            progress_report(&c->progress, "waiting for a turn; the broker is at its capacity");
        }

        uint64_t deadline = since + (own->notified ? most : MIN(most, NOTICE_AFTER_MS));
        pthread_mutex_unlock(&t->lock);
        bool wanted = caller_sleep(c, mine->signal, most > 0 ? deadline : NO_DEADLINE, err);
        pthread_mutex_lock(&t->lock);
        if (!wanted)
            return false;
    }
    return mine->state == TURN_RUNNING ||
           fail(err, ERROR_OVERLOADED,
                "the broker is at its capacity, and its queue is full; nothing ran, so try again "
                "later");
}

static bool enter(turn *mine, caller *c, error *err)
{
    turnstile *t = mine->turnstile;
    LOCKED(&t->lock);
    mine->parties[PRINCIPAL] = party_join(t, caller_principal(c), WHOLE_PRINCIPAL);
    mine->parties[CALLER] = party_join(t, caller_principal(c), c->job);
    /* A queued request is held in memory, so a large one takes several places. */
    mine->places = MIN(1 + c->request_size / MIB, MAX(t->limits.queue, 1));
    enqueue(t, mine);
    give_turns(t);
    trim_queue(t);
    if (mine->state == TURN_QUEUED && (mine->signal = eventfd(0, EFD_CLOEXEC)) < 0)
        return fail_errno(err, ERROR_OVERLOADED, "cannot queue the call");
    return await_signal(mine, c, err);
}

turn *turn_await(turnstile *t, caller *c, turn_need need, error *err)
{
    owned(turn) *mine = NEW(turn);
    *mine = (turn){.turnstile = t, .need = need, .signal = -1};
    return enter(mine, c, err) ? take(mine) : NULL;
}

void turn_end(turn *mine)
{
    turnstile *t = mine->turnstile;
    LOCKED(&t->lock);
    if (mine->state == TURN_RUNNING)
        finish(t, mine);
    else if (mine->state == TURN_QUEUED)
        dequeue(t, mine);
    for (size_t level = 0; level < LEVELS; level++)
        party_leave(mine->parties[level]);
    close_fd(&mine->signal);
    free(mine);
    give_turns(t);
}

turnstile_load turnstile_measure(turnstile *t)
{
    LOCKED(&t->lock);
    return t->load;
}
