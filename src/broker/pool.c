#include "broker/pool.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "broker/capacity.h"
#include "broker/rehearsal.h"
#include "wire/fields.h"

enum {
    MOST_GROUPS = 8,
    MOST_READY = 64,
    MEMORY_SHARE = 16, /* the stock gets this fraction of the machine's memory */
    MOST_GROWTH = 4,   /* times the profile's size */
    GROUP_LIFE_MS = 10 * 60 * 1000,
    SHRINK_AFTER_MS = 60 * 1000,
    /* Starting a container keeps the engine busy, so a short run gets to finish first. */
    REFILL_DELAY_MS = 20,
    CANCEL_CHECK_MS = 100,
};

typedef struct group {
    TAILQ_ENTRY(group) link;
    sandbox_spec spec;
    TAILQ_HEAD(, sandbox) stock;
    size_t ready, starting, target, size;
    unsigned waiters;
    uint64_t last_used, last_miss;
    error failure; /* of the last refill; its message is empty if there was none */
} group;

struct pool {
    broker *broker;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(group_list, group) groups; /* the most recently used first */
    bool keeps_stock;
    size_t ready;
    uint64_t memory, most_memory;
    uint64_t last_taken;

    /* Callers start their own sandboxes a few at a time. An engine that hangs holds up no other. */
    turnstile *starts[BACKEND_COUNT];
    atomic_size_t starting[BACKEND_COUNT]; /* or waiting to */
};

static sandbox *pop(pool *p, group *g)
{
    sandbox *s = TAILQ_FIRST(&g->stock);
    if (s) {
        TAILQ_REMOVE(&g->stock, s, link);
        g->ready--;
        p->ready--;
        p->memory -= s->footprint;
    }
    return s;
}

static void shrink(pool *p, group *g, size_t target)
{
    g->target = target;
    while (g->ready > target)
        sandbox_end(pop(p, g));
}

static void drop_lost(pool *p, group *g)
{
    error ignored;
    while (g->ready > 0 && !sandbox_check(TAILQ_FIRST(&g->stock), &ignored))
        sandbox_end(pop(p, g));
}

static void tidy(pool *p)
{
    uint64_t now = clock_ms();
    size_t rank = 0;
    for (group *g = TAILQ_FIRST(&p->groups), *next; g; g = next) {
        next = TAILQ_NEXT(g, link);
        drop_lost(p, g);
        if (++rank > MOST_GROUPS || now - g->last_used > GROUP_LIFE_MS || !p->keeps_stock)
            shrink(p, g, 0);
        else if (now - g->last_miss > SHRINK_AFTER_MS)
            shrink(p, g, MIN(g->target, g->size));

        if (g->target == 0 && g->starting == 0 && g->waiters == 0) {
            TAILQ_REMOVE(&p->groups, g, link);
            sandbox_spec_free(&g->spec);
            free(g);
        }
    }
}

/* A stock of an image whose name has moved on would only keep that image from being removed. */
static bool is_outdated(const group *g, const sandbox_spec *spec)
{
    const confinement *old = &g->spec.confinement, *new = &spec->confinement;
    return text_equal(old->image, new->image) && !text_equal(old->image_id, new->image_id);
}

static group *use_group(pool *p, const sandbox_spec *spec, uint64_t size)
{
    group *found = NULL, *g;
    TAILQ_FOREACH (g, &p->groups, link) {
        if (spec_equal(&g->spec, spec))
            found = g;
        else if (is_outdated(g, spec))
            shrink(p, g, 0);
    }
    if (found) {
        TAILQ_REMOVE(&p->groups, found, link);
    } else {
        found = NEW(group);
        spec_copy(&found->spec, spec);
        TAILQ_INIT(&found->stock);
    }
    TAILQ_INSERT_HEAD(&p->groups, found, link);
    found->size = size;
    found->last_used = clock_ms();
    found->failure = (error){0};
    drop_lost(p, found);
    return found;
}

static bool is_full(const pool *p)
{
    return p->ready >= MOST_READY || p->memory >= p->most_memory;
}

static size_t backend_index(const pool *p, const sandbox_spec *spec)
{
    size_t index = 0;
    while (p->broker->backends[index] != spec->backend)
        index++;
    return index;
}

/* While a caller waits for a start, the engine is left to it. */
static group *next_to_refill(pool *p)
{
    if (is_full(p))
        return NULL;
    group *g;
    TAILQ_FOREACH (g, &p->groups, link)
        if (g->ready + g->starting < g->target && p->starting[backend_index(p, &g->spec)] == 0)
            return g;
    return NULL;
}

static void refill(pool *p, group *g)
{
    g->starting++;
    pthread_mutex_unlock(&p->lock);
    error err;
    owned(sandbox) *s = sandbox_start(p->broker, &g->spec, &err);
    bool ready = s && sandbox_boot(s, buffer_bytes(&g->spec.boot), &err) &&
                 sandbox_await_booted(s, &err) && rehearse(s, &err);
    pthread_mutex_lock(&p->lock);
    g->starting--;

    if (!ready) {
        g->failure = err;
        g->target = g->ready;
    } else if (g->ready < g->target) {
        s->warm = true;
        p->memory += s->footprint;
        TAILQ_INSERT_TAIL(&g->stock, s, link);
        s = NULL;
        g->ready++;
        p->ready++;
    }
    pthread_cond_broadcast(&p->changed);
}

static void *keep_stock(void *argument)
{
    pool *p = argument;
    LOCKED(&p->lock);
    while (p->keeps_stock) {
        tidy(p);
        group *g = next_to_refill(p);
        uint64_t now = clock_ms(), not_before = p->last_taken + REFILL_DELAY_MS;
        if (g && now >= not_before)
            refill(p, g);
        else
            clock_wait(&p->changed, &p->lock, g ? not_before : now + 5000);
    }
    return NULL;
}

pool *pool_new(broker *b, bool keeps_stock)
{
    size_t cores = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    pool *p = NEW(pool);
    *p = (pool){
        .broker = b,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .keeps_stock = keeps_stock,
        .most_memory = machine_memory() / MEMORY_SHARE,
    };
    TAILQ_INIT(&p->groups);
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        p->starts[i] = turnstile_new((capacity){.calls = 2 * cores + 2});

    error ignored;
    for (size_t i = 0; keeps_stock && i < MIN((cores + 1) / 2, 4); i++)
        thread_spawn(keep_stock, p, &ignored);
    return p;
}

/* A spec that is used once earns one spare. Steady use earns the profile's size, and bursts more.
 */
static sandbox *take_ready(pool *p, const sandbox_spec *spec, uint64_t size, bool recurring)
{
    LOCKED(&p->lock);
    if (!p->keeps_stock || size == 0)
        return NULL;
    group *g = use_group(p, spec, size);
    sandbox *s = pop(p, g);
    p->last_taken = g->last_used;
    if (!s)
        g->last_miss = g->last_used;
    if (recurring && g->target < (s ? size : MOST_GROWTH * size))
        g->target++;
    pthread_cond_broadcast(&p->changed);
    return s;
}

static sandbox *start_in_turn(pool *p, const sandbox_spec *spec, caller *c, error *err)
{
    owned(turn) *mine = turn_await(p->starts[backend_index(p, spec)], c, (turn_need){0}, err);
    if (!mine || (progress_cancelled(&c->progress) && !caller_fail_cancelled(c, err)))
        return NULL;
    return sandbox_start(p->broker, spec, err);
}

sandbox *pool_take(pool *p, const sandbox_spec *spec, uint64_t size, bool recurring, caller *c,
                   error *err)
{
    sandbox *s = take_ready(p, spec, size, recurring);
    if (s)
        return s;

    atomic_size_t *starting = &p->starting[backend_index(p, spec)];
    ++*starting;
    s = start_in_turn(p, spec, c, err);

    LOCKED(&p->lock);
    --*starting;
    p->last_taken = clock_ms() + 2 * REFILL_DELAY_MS;
    pthread_cond_broadcast(&p->changed);
    return s;
}

bool pool_fill(size_t *ready, pool *p, const sandbox_spec *spec, uint64_t size, progress *waiter,
               error *err)
{
    LOCKED(&p->lock);
    if (!p->keeps_stock)
        return fail(err, ERROR_USAGE, "there is no pool to warm without the shared broker");
    group *g = use_group(p, spec, size);
    g->target = MAX(g->target, size);
    g->waiters++;
    pthread_cond_broadcast(&p->changed);

    bool cancelled = false;
    while (g->ready < g->target && !is_full(p) && !(cancelled = progress_cancelled(waiter)))
        clock_wait(&p->changed, &p->lock, clock_ms() + CANCEL_CHECK_MS);
    g->waiters--;
    *ready = g->ready;
    if (*g->failure.message)
        *err = g->failure;
    return cancelled ? fail(err, ERROR_CANCELLED, "cancelled") : !*g->failure.message;
}

void pool_drain(pool *p)
{
    LOCKED(&p->lock);
    p->keeps_stock = false;
    tidy(p);
    pthread_cond_broadcast(&p->changed);
}

cJSON *pool_describe(pool *p)
{
    cJSON *rows = cJSON_CreateArray();
    LOCKED(&p->lock);
    const group *g;
    TAILQ_FOREACH (g, &p->groups, link) {
        const confinement *c = &g->spec.confinement;
        cJSON *row = cJSON_CreateObject();
        json_set_text(row, "backend", g->spec.backend->name);
        json_set_text(row, "image", c->image);
        json_set_text(row, "interpreter", fields_text(buffer_bytes(&g->spec.boot), "argv"));
        json_set_number(row, "memory", (double)c->limits.memory);
        json_set_number(row, "cpus", (double)c->limits.millicpus / 1000);
        json_set_number(row, "ready", (double)g->ready);
        json_set_number(row, "target", (double)g->target);
        cJSON_AddItemToArray(rows, row);
    }
    return rows;
}
