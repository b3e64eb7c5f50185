#include "backend/docker/container.h"

#include <poll.h>
#include <string.h>

#include "backend/docker/labels.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"

#define NAME_PREFIX "ctrun-"

enum { REMOVAL_MS = 30000, REMOVAL_POLL_MS = 10, MOST_REMOVAL_FAILURES = 7, OWN_REMOVAL_MS = 1000 };

/* The first row whose word is in a warning names the limit that it is about. */
static const struct {
    const char *word, *limit;
} droppable[] = {
    {"swap", "ban on swap"}, {"memory", "memory cap"}, {"cpu", "CPU cap"},
    {"pids", "pids cap"},    {"discard", "limits"},
};

static bool check_warnings(const cJSON *created, error *err)
{
    scoped(strlist) warnings = {0};
    json_strings(&warnings, created, "Warnings");
    strlist_each (warning, &warnings)
        for (size_t i = 0; i < COUNT(droppable); i++)
            if (strcasestr(warning, droppable[i].word))
                return fail(err, ERROR_CONFINEMENT,
                            "the engine cannot enforce the %s (%.400s); `ctrun doctor` says how to "
                            "fix that",
                            droppable[i].limit, warning);
    return true;
}

char *container_create(engine *e, cJSON *request, const backend_identity *identity, error *err)
{
    labels_add(request, identity);
    /* The guest ignores SIGTERM, so an engine that shuts down would wait 10 s for nothing. */
    json_set_text(request, "StopSignal", "SIGKILL");

    autofree char *path =
        xformat("/containers/create?name=" NAME_PREFIX "%s", random_id_new().text);
    owned(cJSON) *created =
        engine_ask(e, &(engine_request){.method = "POST", .path = path, .json = request}, err);
    if (!created)
        return NULL;

    const char *id = json_string(created, "Id");
    if (!id)
        fail(err, ERROR_ENGINE, "the engine gave the new container no ID");
    else if (check_warnings(created, err))
        return xstrdup(id);
    else
        container_remove(e, id);
    return NULL;
}

/* A removal that overtakes the news of the exit has the engine start its runtime once more, to kill
 * nothing. Podman may never answer this request, and to a remote engine it costs a connection. */
void container_await_removal(engine *e, const char *id)
{
    engine_contact contact;
    error ignored;
    if (!engine_find(&contact, e, &ignored) || contact.is_podman ||
        contact.route->kind != ROUTE_UNIX)
        return;
    autofree char *path = xformat("/containers/%s/wait?condition=removed", id);
    autoclose int fd =
        engine_open_stream(e, &(engine_request){.method = "POST", .path = path}, &ignored);
    if (fd >= 0)
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, OWN_REMOVAL_MS);
}

void container_remove(engine *e, const char *id)
{
    autofree char *path = xformat("/containers/%s?force=1&v=1", id);
    long status;
    engine_request request = {.method = "DELETE", .path = path, .status = &status};
    uint64_t deadline = clock_ms() + REMOVAL_MS;
    error ignored;
    /* A conflict means that the engine is removing it already, as it does when a guest exits.
     * Podman fails if the guest exits just as it is killed, and then keeps the container. */
    for (int failures = 0; !engine_tell(e, &request, &ignored) && clock_ms() < deadline;) {
        if (status != 409 && (status != 500 || ++failures == MOST_REMOVAL_FAILURES))
            return;
        poll(NULL, 0, REMOVAL_POLL_MS << failures);
    }
}

/* Labels alone prove nothing: an image committed from a sandbox hands them on. */
static bool has_our_name(const cJSON *container)
{
    const char *name = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(container, "Names"), 0));
    return name && text_starts_with(name, "/" NAME_PREFIX);
}

void container_sweep(engine *e, const char *owner, sweep_filter *abandoned, void *context)
{
    autofree char *filter = labels_filter(OWNER_LABEL, owner);
    error ignored;
    owned(cJSON) *containers = engine_get(e, &ignored, "/containers/json?all=1&filters=%s", filter);
    const cJSON *container;
    cJSON_ArrayForEach (container, containers) {
        const char *id = json_string(container, "Id");
        const char *broker = label_of(container, BROKER_LABEL);
        if (id && broker && has_our_name(container) && abandoned(context, id, broker))
            container_remove(e, id);
    }
}
