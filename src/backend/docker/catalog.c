#include "backend/docker/catalog.h"

#include <errno.h>
#include <unistd.h>

#include "backend/docker/architecture.h"
#include "backend/docker/image_news.h"
#include "backend/docker/reference.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    /* Bounds the harm of a change that the engine did not report. */
    TRUST_MS = 5000,
    MOST_NAMES = 64,
};

struct catalog {
    engine *engine;
    pthread_mutex_t lock;
    int events;          /* from image_news_open, or -1 */
    cJSON *known;        /* by name: a description, or null where there is no such image */
    uint64_t expiry;     /* of all of `known` */
    uint64_t generation; /* counts the times that `known` was emptied */
};

catalog *catalog_new(engine *e)
{
    catalog *c = NEW(catalog);
    *c = (catalog){.engine = e, .events = -1, .known = cJSON_CreateObject()};
    pthread_mutex_init(&c->lock, NULL);
    return c;
}

void catalog_free(catalog *c)
{
    close_fd(&c->events);
    cJSON_Delete(c->known);
    free(c);
}

static void empty(catalog *c)
{
    cJSON_Delete(c->known);
    c->known = cJSON_CreateObject();
    c->expiry = clock_ms() + TRUST_MS;
    c->generation++;
}

void catalog_forget(catalog *c)
{
    LOCKED(&c->lock);
    empty(c);
}

/* Which image an event is about does not matter, so none is parsed. */
static bool heard_anything(catalog *c)
{
    for (bool heard = false;; heard = true) {
        char discarded[4 * KIB];
        ssize_t size = read(c->events, discarded, sizeof discarded);
        if (size < 0 && errno == EAGAIN)
            return heard;
        if (size <= 0) {
            close_fd(&c->events);
            return true;
        }
    }
}

/* Called once the engine has answered, so that one that hangs is waited for only once. */
static void start_listening(catalog *c)
{
    autoclose int events = image_news_open(c->engine);
    LOCKED(&c->lock);
    if (c->events < 0) {
        c->events = take_fd(&events);
        empty(c);
    }
}

static cJSON *recall(uint64_t *generation, catalog *c, const char *name)
{
    LOCKED(&c->lock);
    if (c->events < 0 || heard_anything(c) || clock_ms() > c->expiry)
        empty(c);
    *generation = c->generation;
    return cJSON_Duplicate(json_get(c->known, name), true);
}

/* An answer may be older than an event that another thread has taken meanwhile, and is then not
 * kept. Returns false if there is no stream. */
static bool remember(catalog *c, uint64_t generation, const char *name, const cJSON *answer)
{
    LOCKED(&c->lock);
    if (generation == c->generation && cJSON_GetArraySize(c->known) < MOST_NAMES)
        json_set(c->known, name, cJSON_Duplicate(answer, true));
    return c->events >= 0;
}

static cJSON *ask_engine(engine *e, const char *name, error *err)
{
    scoped(reference) parts = {0};
    if (!reference_parse(&parts, name, err))
        return NULL;
    cJSON *image = engine_get(e, err, "/images/%s/json", name);
    return !image && err->code == ERROR_NOT_FOUND ? cJSON_CreateNull() : image;
}

cJSON *catalog_inspect(catalog *c, const char *name, error *err)
{
    uint64_t generation;
    owned(cJSON) *image = recall(&generation, c, name);
    if (!image) {
        if (!(image = ask_engine(c->engine, name, err)))
            return NULL;
        if (!remember(c, generation, name, image))
            start_listening(c);
    }
    if (!json_string(image, "Id")) {
        fail(err, ERROR_NOT_FOUND, "the engine has no image %s", name);
        return NULL;
    }
    const char *architecture = engine_architecture(c->engine, err);
    if (!architecture)
        return NULL;
    json_set_text(image, "EngineArchitecture", architecture);
    return take(image);
}

bool catalog_check_platform(const cJSON *image, const char *name, error *err)
{
    const char *ours = json_string(image, "EngineArchitecture");
    const char *theirs = json_string(image, "Architecture");
    if (!theirs || !*theirs || text_equal(architecture_name(theirs), ours))
        return true;
    return fail(err, ERROR_IMAGE,
                "the image %s is for the architecture %s, and the engine is %s; pull or build it "
                "for linux/%s",
                name, theirs, ours, ours);
}
