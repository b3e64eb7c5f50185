#include "backend/docker/volume.h"

#include <time.h>

#include "backend/docker/container.h"
#include "backend/docker/labels.h"
#include "backend/docker/request.h"
#include "base/random.h"
#include "base/text.h"

#define KIND_LABEL "ctrun.volume"
#define MADE_LABEL "ctrun.made"
#define TARGET_LABEL "ctrun.content"

enum { KEEP_SECONDS = 24 * 60 * 60 };

void volume_free(volume *v)
{
    free(v->name);
    free(v->mountpoint);
    *v = (volume){0};
}

static char *pointer_name(const char *kind, const char *key)
{
    return xformat("ctrun-%s-%s", kind, key);
}

/* The engine refuses while a container has it. */
static void remove_volume(engine *e, const char *name)
{
    autofree char *path = xformat("/volumes/%s", name);
    error ignored;
    engine_tell(e, &(engine_request){.method = "DELETE", .path = path}, &ignored);
}

static cJSON *create_volume(engine *e, const volume_recipe *recipe, const char *name,
                            const char *target, error *err)
{
    owned(cJSON) *body = cJSON_CreateObject();
    json_set_text(body, "Name", name);
    cJSON *labels = labels_add(body, recipe->identity);
    autofree char *now = xformat("%lld", (long long)time(NULL));
    json_set_text(labels, KIND_LABEL, recipe->kind);
    json_set_text(labels, MADE_LABEL, now);
    if (target)
        json_set_text(labels, TARGET_LABEL, target);
    return engine_ask(
        e, &(engine_request){.method = "POST", .path = "/volumes/create", .json = body}, err);
}

/* A pointer that leads nowhere is removed, to make way for another. */
static bool follow(volume *out, engine *e, const cJSON *pointer, error *err)
{
    const char *name = json_string(pointer, "Name"), *target = label_of(pointer, TARGET_LABEL);
    owned(cJSON) *content = target ? engine_get(e, err, "/volumes/%s", target) : NULL;
    if (target && !content && err->code != ERROR_NOT_FOUND)
        return false;

    /* Mounting a volume that has gone makes an empty one of that name, without our labels. */
    const char *mountpoint = json_string(content, "Mountpoint");
    if (mountpoint && label_of(content, KIND_LABEL)) {
        *out = (volume){.name = xstrdup(target), .mountpoint = xstrdup(mountpoint)};
        return true;
    }
    if (name)
        remove_volume(e, name);
    return fail(err, ERROR_NOT_FOUND, "one of ctrun's volumes has been removed; try again");
}

bool volume_find(volume *out, engine *e, const char *kind, const char *key, error *err)
{
    autofree char *name = pointer_name(kind, key);
    owned(cJSON) *pointer = engine_get(e, err, "/volumes/%s", name);
    return pointer && follow(out, e, pointer, err);
}

static char *create_filler(engine *e, const volume_recipe *recipe, const char *name,
                           const char *folder, error *err)
{
    owned(cJSON) *request = request_new(recipe->image_id, "/never-started");
    cJSON *mount = request_mount(request, "volume", name, folder, true);
    /* The engine copies what the image has there as it creates the container. */
    json_set_bool(json_get(mount, "VolumeOptions"), "NoCopy", !recipe->image_path);
    return container_create(e, request, recipe->identity, err);
}

static bool fill(engine *e, const volume_recipe *recipe, const char *name, error *err)
{
    /* No image can have prepared this place with a link or a volume, to divert the files. */
    autofree char *fresh = xformat("/%s", name);
    autofree char *id =
        create_filler(e, recipe, name, recipe->image_path ? recipe->image_path : fresh, err);
    if (!id)
        return false;

    autofree char *path = xformat("/containers/%s/archive?path=%s", id, fresh);
    engine_request upload = {.method = "PUT", .path = path, .tar = recipe->tar};
    bool filled = recipe->image_path || engine_tell(e, &upload, err);
    container_remove(e, id);
    return filled;
}

static bool publish(volume *out, engine *e, const volume_recipe *recipe, error *err)
{
    autofree char *name = pointer_name(recipe->kind, recipe->key);
    autofree char *draft = xformat("%s-%s", name, random_id_new().text);
    owned(cJSON) *created = create_volume(e, recipe, draft, NULL, err);
    if (!created)
        return false;

    owned(cJSON) *pointer =
        fill(e, recipe, draft, err) ? create_volume(e, recipe, name, draft, err) : NULL;
    if (!text_equal(label_of(pointer, TARGET_LABEL), draft))
        remove_volume(e, draft);
    return pointer && follow(out, e, pointer, err);
}

bool volume_ensure(volume *out, engine *e, const volume_recipe *recipe, error *err)
{
    if (volume_find(out, e, recipe->kind, recipe->key, err))
        return true;
    if (err->code != ERROR_NOT_FOUND)
        return false;

    /* Several writers would be safe, but a pool that fills would do the work many times over. */
    static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
    LOCKED(&writing);
    if (volume_find(out, e, recipe->kind, recipe->key, err))
        return true;
    if (err->code != ERROR_NOT_FOUND)
        return false;
    volume_prune(e, recipe->kind);
    return publish(out, e, recipe, err);
}

void volume_discard(engine *e, const char *kind, const char *key)
{
    scoped(volume) content = {0}, again = {0};
    error ignored;
    if (!volume_find(&content, e, kind, key, &ignored))
        return;
    remove_volume(e, content.name);
    /* That removes the pointer too, if it now leads nowhere. */
    volume_find(&again, e, kind, key, &ignored);
}

static cJSON *list_volumes(engine *e, const char *label, const char *value)
{
    autofree char *filter = labels_filter(label, value);
    error ignored;
    return engine_get(e, &ignored, "/volumes?filters=%s", filter);
}

void volume_prune(engine *e, const char *kind)
{
    owned(cJSON) *listing = list_volumes(e, KIND_LABEL, kind);
    const cJSON *volumes = json_get(listing, "Volumes"), *described;

    cJSON_ArrayForEach (described, volumes) {
        const char *name = json_string(described, "Name"), *made = label_of(described, MADE_LABEL);
        if (name && made && !label_of(described, TARGET_LABEL) &&
            strtoll(made, NULL, 10) < time(NULL) - KEEP_SECONDS)
            remove_volume(e, name);
    }
    /* Following a pointer removes it if its content has just gone. */
    cJSON_ArrayForEach (described, volumes) {
        scoped(volume) content = {0};
        error ignored;
        if (label_of(described, TARGET_LABEL))
            follow(&content, e, described, &ignored);
    }
}

/* Content is published by the broker that made it, so its pointer is in the same listing. */
static bool is_published(const char *name, const cJSON *volumes)
{
    const cJSON *described;
    cJSON_ArrayForEach (described, volumes)
        if (text_equal(label_of(described, TARGET_LABEL), name))
            return true;
    return false;
}

void volume_sweep(engine *e, const char *owner, sweep_filter *abandoned, void *context)
{
    owned(cJSON) *listing = list_volumes(e, OWNER_LABEL, owner);
    const cJSON *volumes = json_get(listing, "Volumes"), *described;
    cJSON_ArrayForEach (described, volumes) {
        const char *name = json_string(described, "Name");
        const char *broker = label_of(described, BROKER_LABEL);
        if (name && broker && !label_of(described, TARGET_LABEL) && !is_published(name, volumes) &&
            abandoned(context, name, broker))
            remove_volume(e, name);
    }
}
