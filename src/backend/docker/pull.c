#include "backend/docker/pull.h"

#include <string.h>
#include <sys/queue.h>

#include "backend/docker/credentials.h"
#include "backend/docker/reference.h"
#include "base/clock.h"
#include "base/text.h"

enum { REPORT_EVERY_MS = 1000, CANCEL_POLL_MS = 100, MOST_LAYERS = 256 };

/* The engine reports on each layer many times a second; the user gets their sum, once a second. */
typedef struct {
    const char *name;
    progress *listener;
    uint64_t next_report;
    struct layer {
        uint64_t id, received, size;
        bool done;
    } layers[MOST_LAYERS];
    size_t count;
} tally;

static struct layer *find_layer(tally *t, const char *name)
{
    uint64_t id = text_hash(bytes_of(name));
    for (size_t i = 0; i < t->count; i++)
        if (t->layers[i].id == id)
            return &t->layers[i];
    if (t->count == MOST_LAYERS)
        return NULL;
    t->layers[t->count].id = id;
    return &t->layers[t->count++];
}

static void report_tally(const tally *t)
{
    uint64_t received = 0;
    size_t done = 0;
    for (size_t i = 0; i < t->count; i++) {
        received += t->layers[i].received;
        done += t->layers[i].done;
    }
    progress_report(t->listener, "pulling %s: %s received, %zu of %zu layers ready", t->name,
                    format_size(received).text, done, t->count);
}

static void on_pull_message(void *context, const cJSON *message)
{
    tally *t = context;
    const char *status = json_string(message, "status"), *id = json_string(message, "id");
    const cJSON *detail = json_get(message, "progressDetail");
    struct layer *layer = status && id && detail ? find_layer(t, id) : NULL;
    if (!layer)
        return;

    if (text_equal(status, "Downloading")) {
        layer->received = json_count(detail, "current");
        layer->size = json_count(detail, "total");
    } else if (text_equal(status, "Download complete") && layer->size) {
        layer->received = layer->size;
    }
    layer->done |= text_equal(status, "Pull complete") || text_equal(status, "Already exists");
    if (clock_ms() >= t->next_report) {
        t->next_report = clock_ms() + REPORT_EVERY_MS;
        report_tally(t);
    }
}

static bool explain_failure(error *err, const char *name, const char *registry)
{
    static const char *const refusals[] = {"unauthorized", "denied", "auth credentials",
                                           "authentication"};
    if (err->code != ERROR_ENGINE && err->code != ERROR_NOT_FOUND)
        return false;
    for (size_t i = 0; i < COUNT(refusals); i++)
        if (strcasestr(err->message, refusals[i]))
            return fail(err, ERROR_IMAGE,
                        "cannot pull %s (%s); check the name, or sign in with `docker login %s`",
                        name, err->message, registry);
    return fail(err, ERROR_IMAGE,
                "cannot pull %s (%s); check the name, and that the engine can reach %s", name,
                err->message, registry);
}

static bool fetch(engine *e, const char *name, const reference *parts, const char *docker_config,
                  progress *p, error *err)
{
    owned(cJSON) *credentials = credentials_find(docker_config, parts->registry, err);
    if (!credentials)
        return false;
    autofree char *header = credentials_header("X-Registry-Auth", credentials);
    autofree char *repository = engine_escape(parts->repository);
    /* Without a tag, the engine would pull every one. */
    autofree char *path = xformat("/images/create?fromImage=%s&tag=%s", repository, parts->version);
    tally t = {.name = name, .listener = p, .next_report = clock_ms() + REPORT_EVERY_MS};
    engine_request request = {.method = "POST",
                              .path = path,
                              .header = header,
                              .on_message = on_pull_message,
                              .context = &t,
                              .waiter = p};
    return engine_tell(e, &request, err) || explain_failure(err, name, parts->registry);
}

/* A pull under way. It lives on the stack of its thread, which stays until nobody waits for it. */
typedef struct flight {
    LIST_ENTRY(flight) link;
    const char *name;
    size_t waiters;
    bool ended, succeeded;
} flight;

static LIST_HEAD(, flight) flights;
static pthread_mutex_t flights_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t flights_changed = PTHREAD_COND_INITIALIZER;

/* Returns the flight that the caller now waits for, or NULL if `own` has taken off. */
static flight *join_flight(flight *own)
{
    LOCKED(&flights_lock);
    flight *other;
    LIST_FOREACH (other, &flights, link) {
        if (text_equal(other->name, own->name)) {
            other->waiters++;
            return other;
        }
    }
    LIST_INSERT_HEAD(&flights, own, link);
    return NULL;
}

static bool has_ended_soon(flight *other)
{
    LOCKED(&flights_lock);
    if (!other->ended)
        clock_wait(&flights_changed, &flights_lock, clock_ms() + CANCEL_POLL_MS);
    return other->ended;
}

static bool await_flight(flight *other, progress *p)
{
    while (!has_ended_soon(other) && !progress_cancelled(p))
        continue;
    LOCKED(&flights_lock);
    other->waiters--;
    pthread_cond_broadcast(&flights_changed);
    return other->succeeded;
}

static bool end_flight(flight *own, bool succeeded)
{
    LOCKED(&flights_lock);
    LIST_REMOVE(own, link);
    own->ended = true;
    own->succeeded = succeeded;
    pthread_cond_broadcast(&flights_changed);
    while (own->waiters > 0)
        pthread_cond_wait(&flights_changed, &flights_lock);
    return succeeded;
}

bool pull_image(engine *e, const char *name, const char *docker_config, progress *p, error *err)
{
    scoped(reference) parts = {0};
    if (!reference_parse(&parts, name, err))
        return false;
    if (text_starts_with(name, LOCAL_IMAGE_PREFIX))
        return fail(err, ERROR_IMAGE,
                    "%s is built on this machine and never pulled; run `ctrun image build %s`",
                    name, parts.repository + strlen(LOCAL_IMAGE_PREFIX));

    progress_report(p, "pulling %s", name);
    /* Another caller's failure is not ours: it may have cancelled, or have other credentials. */
    flight own = {.name = name};
    for (flight *other; (other = join_flight(&own));) {
        if (await_flight(other, p))
            return true;
        if (progress_cancelled(p))
            return fail(err, ERROR_CANCELLED, "cancelled");
    }
    return end_flight(&own, fetch(e, name, &parts, docker_config, p, err));
}
