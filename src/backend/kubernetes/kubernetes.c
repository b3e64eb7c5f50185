/* The back end that makes each sandbox a pod. pod.json is the pod, and pod/main.c explains it. */
#include <string.h>
#include <unistd.h>

#include "backend/kubernetes/cluster.h"
#include "backend/kubernetes/link.h"
#include "backend/kubernetes/manifest.h"
#include "backend/kubernetes/startup.h"
#include "base/clock.h"
#include "base/text.h"

/* A pod's name goes on with its cluster's id. */
#define POD_PREFIX "ctrun-"

enum {
    REQUEST_PATIENCE_MS = 30000,
    /* Long enough for an API server to restart, and less than a stopping broker waits. */
    DELETE_PATIENCE_MS = 50000,
    /* A cluster that was used once may be gone for good. */
    SWEEP_PATIENCE_MS = 8000,
};

typedef struct {
    backend backend;
    backend_identity identity;
} kubernetes;

static bool cluster_of_pod(cluster *out, const char *pod, error *err)
{
    if (!text_starts_with(pod, POD_PREFIX))
        return fail(err, ERROR_ENGINE, "\"%.80s\" is not one of ctrun's pods", pod);
    return cluster_load(out, pod + strlen(POD_PREFIX), err);
}

/* A cluster does not tell which images its nodes have, so the first candidate is the one. */
static bool resolve_image(backend *base, confinement *c, const image_query *query, progress *p,
                          error *err)
{
    (void)base, (void)p;
    if (query->candidates->count == 0)
        return fail(err, ERROR_IMAGE, "no image is named; choose one with --image");
    const char *image = query->candidates->items[0];
    if (query->pull != PULL_MISSING && manifest_pulls(image, query->registry))
        return fail(err, ERROR_USAGE,
                    "on Kubernetes each node pulls what it lacks; drop --pull, and name the image "
                    "by its digest to fix its content");

    scoped(cluster) where = {0};
    if (!cluster_current(&where, query->kubeconfig, query->registry, err))
        return false;
    char *chosen = xstrdup(image);
    free(c->image);
    free(c->image_id);
    c->image = chosen;
    c->image_id = xformat("%s/%s", where.id, chosen);
    return true;
}

/* Once the API server has agreed, the pod goes whether or not anyone waits for it. */
static bool delete_pod(const cluster *where, const char *pod, bool wait)
{
    error ignored;
    return kubectl_run(
        NULL, &where->at,
        WORDS("delete", "pod", pod, "--ignore-not-found", wait ? "--wait" : "--wait=false"),
        (bytes){0}, REQUEST_PATIENCE_MS, &ignored);
}

static void delete_persistently(const cluster *where, const char *pod, bool wait)
{
    uint64_t deadline = clock_ms() + DELETE_PATIENCE_MS;
    while (!delete_pod(where, pod, wait) && clock_ms() < deadline)
        sleep(1);
}

static guest_link *launch(kubernetes *self, const cluster *where, const confinement *c, error *err)
{
    autofree char *pod = xformat(POD_PREFIX "%s-%s", where->id, random_id_new().text);
    owned(cJSON) *manifest = manifest_new(pod, c, where->registry, &self->identity);
    autofree char *text = json_format(manifest);
    if (!kubectl_run(NULL, &where->at, WORDS("create", "--validate=false", "--filename=-"),
                     bytes_of(text), REQUEST_PATIENCE_MS, err)) {
        /* Only the answer may have been lost. */
        if (err->code != ERROR_ENGINE_ACCESS)
            delete_pod(where, pod, false);
        return NULL;
    }

    guest_link *link =
        startup_await(&where->at, pod, err) ? link_to_new_guest(&where->at, pod, err) : NULL;
    if (!link)
        delete_persistently(where, pod, false);
    return link;
}

static void explain_failed_start(error *err, const cluster *where, const confinement *c)
{
    if (c->runtime && strstr(err->message, "RuntimeClass"))
        fail(err, ERROR_CONFINEMENT,
             "the runtime \"%s\" is not available (%s); create a RuntimeClass of that name",
             c->runtime, err->message);
    else if (err->code != ERROR_IMAGE)
        fail_context(err, "cannot start a pod on %s",
                     where->at.server ? where->at.server : "this cluster");
}

static guest_link *start(backend *base, const confinement *c, error *err)
{
    if (c->read.count + c->write.count > 0 || c->layer.id) {
        fail(err, ERROR_CONFINEMENT, "a pod can be given neither host folders nor packages");
        return NULL;
    }
    scoped(cluster) where = {0};
    if (!cluster_load(&where, c->image_id, err))
        return NULL;
    guest_link *link = launch((kubernetes *)base, &where, c, err);
    if (!link)
        explain_failed_start(err, &where, c);
    return link;
}

static guest_link *recover(backend *base, const char *pod, error *err)
{
    (void)base;
    scoped(cluster) where = {0};
    scoped(buffer) phase = {0};
    if (!cluster_of_pod(&where, pod, err) ||
        !kubectl_run(&phase, &where.at,
                     WORDS("get", "pod", pod, "--ignore-not-found",
                           "--output=jsonpath={.status.phase}{.metadata.deletionTimestamp}"),
                     (bytes){0}, REQUEST_PATIENCE_MS, err))
        return NULL;
    /* A node that is out of touch may come back with the files. */
    if (text_equal(buffer_text(&phase), "Running") || text_equal(buffer_text(&phase), "Unknown"))
        return link_to_recovery(&where.at, pod, err);

    delete_pod(&where, pod, false);
    fail(err, ERROR_NOT_FOUND, "the pod has ended, and its files have gone with it");
    return NULL;
}

static void destroy(backend *base, const char *pod)
{
    (void)base;
    scoped(cluster) where = {0};
    error ignored;
    if (cluster_of_pod(&where, pod, &ignored))
        delete_persistently(&where, pod, true);
}

static void sweep_cluster(const kubernetes *self, const cluster *where, sweep_filter *abandoned,
                          void *context)
{
    autofree char *selector = xformat("--selector=" OWNER_LABEL "=%s", self->identity.owner);
    scoped(buffer) text = {0};
    error ignored;
    if (!kubectl_run(&text, &where->at, WORDS("get", "pods", selector, "--output=json"), (bytes){0},
                     SWEEP_PATIENCE_MS, &ignored))
        return;

    owned(cJSON) *list = json_parse(buffer_bytes(&text), &ignored);
    const cJSON *pods = json_get(list, "items"), *pod;
    cJSON_ArrayForEach (pod, pods) {
        const cJSON *metadata = json_get(pod, "metadata");
        const char *name = json_string(metadata, "name");
        const char *broker = json_string(json_get(metadata, "labels"), BROKER_LABEL);
        if (name && broker && abandoned(context, name, broker))
            delete_pod(where, name, false);
    }
}

/* Whoever has never used this back end has no records, so no cluster is contacted for them. */
static void sweep(backend *base, sweep_filter *abandoned, void *context)
{
    scoped(strlist) ids = {0};
    cluster_ids(&ids);
    strlist_each (id, &ids) {
        scoped(cluster) where = {0};
        error ignored;
        if (cluster_load(&where, id, &ignored))
            sweep_cluster((kubernetes *)base, &where, abandoned, context);
    }
}

/* The same pod with `command` for its guest, and so without what the guest adds. */
static void equivalent_command(backend *base, strlist *out, const confinement *c,
                               const strlist *command)
{
    scoped(cluster) where = {0};
    error ignored;
    if (c->image_id)
        cluster_load(&where, c->image_id, &ignored);
    owned(cJSON) *manifest =
        manifest_new("sandbox", c, where.registry, &((kubernetes *)base)->identity);
    cJSON_DeleteItemFromObjectCaseSensitive(manifest, "metadata");
    cJSON *containers = json_get(json_get(manifest, "spec"), "containers");
    cJSON_DeleteItemFromArray(containers, 1);
    json_set_strings(containers->child, "command", command);
    json_set_bool(containers->child, "stdin", true);
    json_set_bool(containers->child, "stdinOnce", true);

    autofree char *overrides = json_format(manifest);
    for (const char *const *word =
             WORDS("kubectl", "run", "sandbox", "--rm", "-i", "--quiet", "--restart=Never",
                   "--image", c->image, "--overrides", overrides);
         *word; word++)
        strlist_add(out, *word);
}

backend *kubernetes_backend_new(const backend_identity *identity)
{
    kubernetes *self = NEW(kubernetes);
    self->backend = (backend){
        .name = "kubernetes",
        .has_cgroups = true,
        .pids_by_rlimit = true,
        .resolve_image = resolve_image,
        .start = start,
        .recover = recover,
        .destroy = destroy,
        .sweep = sweep,
        .equivalent_command = equivalent_command,
    };
    self->identity = (backend_identity){xstrdup(identity->owner), xstrdup(identity->broker)};
    return &self->backend;
}
