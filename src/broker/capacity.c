#include "broker/capacity.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    USUAL_CALLS = 256,
    USUAL_QUEUE = 1024,
    USUAL_WAIT_MS = 5 * 60 * 1000,
    MOST_CONNECTIONS = 16384,
    /* Each is how many descriptors the process must have for one of these. The margin is for live
     * sessions, the pool and the proxy. */
    DESCRIPTORS_PER_CALL = 32,
    DESCRIPTORS_PER_PLACE = 16,
    DESCRIPTORS_PER_CONNECTION = 4,
};

static uint64_t memory_size, descriptor_count;

static void read_machine(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    descriptor_count = MIN(files.rlim_cur, MOST_CONNECTIONS * DESCRIPTORS_PER_CONNECTION);
    memory_size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
}

static void know_machine(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_machine);
}

uint64_t machine_memory(void)
{
    know_machine();
    return memory_size;
}

static uint64_t descriptors_allow(uint64_t each)
{
    know_machine();
    return MAX(descriptor_count / each, 1);
}

capacity capacity_in_force(capacity configured)
{
    return (capacity){
        .calls = MIN(configured.calls ? configured.calls : USUAL_CALLS,
                     descriptors_allow(DESCRIPTORS_PER_CALL)),
        .memory = configured.memory ? configured.memory : machine_memory(),
        .queue = MIN(configured.queue ? configured.queue : USUAL_QUEUE,
                     descriptors_allow(DESCRIPTORS_PER_PLACE)),
        .wait_ms = configured.wait_ms ? configured.wait_ms : USUAL_WAIT_MS,
    };
}

size_t capacity_connections(void)
{
    return descriptors_allow(DESCRIPTORS_PER_CONNECTION);
}

static bool is_on_this_machine(const broker *b, backend_kind kind)
{
    return kind == BACKEND_PROCESS ||
           (kind == BACKEND_DOCKER && b->engine.url && text_starts_with(b->engine.url, "unix://"));
}

bool capacity_resolve(plan *p, caller *c, error *err)
{
    static atomic_uint_fast64_t taken;
    capacity most = capacity_in_force(p->profile.capacity);
    uint64_t places = 1 + c->request_size / MIB;
    bool resolved = atomic_fetch_add(&taken, places) < most.calls + most.queue
                        ? plan_resolve_image(p, c, err)
                        : fail(err, ERROR_OVERLOADED,
                               "the broker is at its capacity (too many calls wait for images or "
                               "packages); nothing ran, so try again later");
    taken -= places;
    return resolved;
}

/* The size of another machine is known only if the configuration gives it. */
turn *capacity_await(caller *c, const plan *p, const void *session, error *err)
{
    const profile *settings = &p->profile;
    bool counted = settings->capacity.memory || is_on_this_machine(c->broker, settings->backend);
    turnstile_set_limits(c->broker->turnstile, capacity_in_force(settings->capacity));
    return turn_await(c->broker->turnstile, c,
                      (turn_need){counted ? settings->limits.memory : 0, session}, err);
}

cJSON *capacity_describe(const caller *c)
{
    scoped(profile) usual = {0};
    error ignored;
    profile_load(&usual, json_string(c->request, "config"), NULL, &ignored);
    capacity most = capacity_in_force(usual.capacity);
    turnstile_load load = turnstile_measure(c->broker->turnstile);
    const struct {
        const char *key;
        uint64_t value;
    } figures[] = {
        {"calls", most.calls},     {"memory", most.memory},   {"queue", most.queue},
        {"wait_ms", most.wait_ms}, {"running", load.running}, {"memory_taken", load.memory},
        {"queued", load.queued},   {"refused", load.refused},
    };
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(figures); i++)
        json_set_number(object, figures[i].key, (double)figures[i].value);
    return object;
}
