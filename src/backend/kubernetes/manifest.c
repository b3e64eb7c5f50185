#include "backend/kubernetes/manifest.h"

#include <inttypes.h>
#include <string.h>

#include "base/embed.h"
#include "base/random.h"
#include "base/text.h"

#define OWN_IMAGES "ctrun/"
#define GUEST_IMAGE OWN_IMAGES "guest"

extern const embedded_file kubernetes_files[];

static cJSON *named(const cJSON *spec, const char *list, const char *name)
{
    cJSON *entry = json_get(spec, list)->child;
    while (!text_equal(json_string(entry, "name"), name))
        entry = entry->next;
    return entry;
}

static void set_quantity(cJSON *object, const char *key, uint64_t amount, const char *unit)
{
    autofree char *text = xformat("%" PRIu64 "%s", amount, unit);
    json_set_text(object, key, text);
}

static void add_argument(cJSON *container, uint64_t number)
{
    autofree char *text = xformat("%" PRIu64, number);
    cJSON_AddItemToArray(json_get(container, "command"), cJSON_CreateString(text));
}

/* On Docker Hub, where a node would look for ctrun's own images, that name is someone else's. */
bool manifest_pulls(const char *image, const char *registry)
{
    return registry || !text_starts_with(image, OWN_IMAGES);
}

static void set_image(cJSON *container, const char *image, const char *registry)
{
    autofree char *reference = registry && text_starts_with(image, OWN_IMAGES)
                                   ? xformat("%s/%s", registry, image + strlen(OWN_IMAGES))
                                   : xstrdup(image);
    json_set_text(container, "image", reference);
    json_set_text(container, "imagePullPolicy",
                  manifest_pulls(image, registry) ? "IfNotPresent" : "Never");
}

/* A pod has no pids limit, so RLIMIT_NPROC stands in. That counts a uid's tasks across the whole
 * node, so each pod gets a uid of its own, drawn from the upper half of those that are allowed. */
static void set_user_and_pids(cJSON *spec, uint64_t pids)
{
    const uint64_t half = 1U << 30;
    uint64_t uid = half + strtoull(random_id_new().text, NULL, 16) % half;
    cJSON *sandbox = named(spec, "containers", "sandbox");
    json_set_number(json_get(sandbox, "securityContext"), "runAsUser", (double)uid);
    json_set_number(json_get(sandbox, "securityContext"), "runAsGroup", (double)uid);
    add_argument(named(spec, "initContainers", "prepare"), uid);
    add_argument(sandbox, pids);
}

static void set_limits(cJSON *spec, const resource_limits *limits)
{
    cJSON *caps = json_get(json_get(named(spec, "containers", "sandbox"), "resources"), "limits");
    set_quantity(caps, "memory", limits->memory, "");
    set_quantity(caps, "cpu", limits->millicpus, "m");

    const struct {
        const char *volume;
        uint64_t size;
    } sizes[] = {{"work", limits->disk}, {"tmp", limits->tmp}, {"shm", limits->shm}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        set_quantity(json_get(named(spec, "volumes", sizes[i].volume), "emptyDir"), "sizeLimit",
                     sizes[i].size, "");
}

cJSON *manifest_new(const char *name, const confinement *c, const char *registry,
                    const backend_identity *identity)
{
    cJSON *pod = cJSON_Parse(embedded_find(kubernetes_files, "pod.json")->content.data);
    cJSON *metadata = json_get(pod, "metadata"), *spec = json_get(pod, "spec");
    json_set_text(metadata, "name", name);
    json_set_text(json_get(metadata, "labels"), OWNER_LABEL, identity->owner);
    json_set_text(json_get(metadata, "labels"), BROKER_LABEL, identity->broker);

    set_image(named(spec, "initContainers", "prepare"), GUEST_IMAGE, registry);
    set_image(named(spec, "containers", "relay"), GUEST_IMAGE, registry);
    set_image(named(spec, "containers", "sandbox"), c->image, registry);
    set_user_and_pids(spec, c->limits.pids);
    set_limits(spec, &c->limits);
    if (c->runtime)
        json_set_text(spec, "runtimeClassName", c->runtime);
    return pod;
}
