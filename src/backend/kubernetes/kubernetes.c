/* The back end that makes each sandbox a pod. pod.json is the pod, and pod/main.c explains it. */
#include <string.h>

#include "backend/kubernetes/cluster.h"
#include "backend/kubernetes/link.h"
#include "backend/kubernetes/manifest.h"
#include "backend/kubernetes/removal.h"
#include "backend/kubernetes/startup.h"
#include "base/text.h"

/* A cluster that was used once may be gone for good. */
enum { SWEEP_PATIENCE_MS = 8000 };

typedef struct {
    backend backend;
    backend_identity identity;
    int stop_signal;
} kubernetes;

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

/* As against a request of which only the answer may have been lost. */
static bool was_refused(const error *err)
{
    return err->code == ERROR_ENGINE_ACCESS || err->code == ERROR_OVERLOADED ||
           strstr(err->message, "refused");
}

static guest_link *launch(kubernetes *self, const cluster *where, const confinement *c, error *err)
{
    autofree char *pod = cluster_name_pod(where);
    owned(cJSON) *manifest = manifest_new(pod, c, where->registry, &self->identity);
    autofree char *text = json_format(manifest);
    if (!kubectl_run(NULL, &where->at, WORDS("create", "--validate=false", "--filename=-"),
                     bytes_of(text), KUBECTL_PATIENCE_MS, err)) {
        if (!was_refused(err))
            removal_request(pod);
        return NULL;
    }

    guest_link *link = startup_await(&where->at, pod, self->stop_signal, err)
                           ? link_to_new_guest(&where->at, pod, err)
                           : NULL;
    if (!link)
        removal_request(pod);
    return link;
}

static void explain_failed_start(error *err, const cluster *where, const confinement *c)
{
    if (c->runtime && strstr(err->message, "RuntimeClass"))
        fail(err, ERROR_CONFINEMENT,
             "the runtime \"%s\" is not available (%s); create a RuntimeClass of that name",
             c->runtime, err->message);
    else if (strstr(err->message, "violates PodSecurity"))
        fail(err, ERROR_ENGINE_ACCESS,
             "the namespace's Pod Security level forbids the init container that cuts the network; "
             "use a namespace like that of deploy/kubernetes/sandboxes.yaml");
    else if (err->code != ERROR_IMAGE && err->code != ERROR_CANCELLED)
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
                     (bytes){0}, KUBECTL_PATIENCE_MS, err))
        return NULL;
    /* A node that is out of touch may come back with the files. */
    if (text_equal(buffer_text(&phase), "Running") || text_equal(buffer_text(&phase), "Unknown"))
        return link_to_recovery(&where.at, pod, err);

    removal_request(pod);
    fail(err, ERROR_NOT_FOUND, "the pod has ended, and its files have gone with it");
    return NULL;
}

static void destroy(backend *base, const char *pod)
{
    (void)base;
    removal_await(pod);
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
            removal_request(name);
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

backend *kubernetes_backend_new(const backend_identity *identity, int stop_signal)
{
    kubernetes *self = NEW(kubernetes);
    self->backend = (backend){
        .name = "kubernetes",
        .has_cgroups = true,
        .pids_by_rlimit = true,
        .follows_tags = true,
        .resolve_image = resolve_image,
        .start = start,
        .recover = recover,
        .destroy = destroy,
        .sweep = sweep,
        .equivalent_command = equivalent_command,
    };
    self->identity = (backend_identity){xstrdup(identity->owner), xstrdup(identity->broker)};
    self->stop_signal = stop_signal;
    return &self->backend;
}
