#include "backend/docker/layer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/docker/request.h"
#include "backend/docker/volume.h"
#include "base/text.h"

#define KIND "packages"

static bool fill(volume *out, engine *e, const confinement *c, const backend_identity *identity,
                 error *err)
{
    autoclose int fd = open(c->layer.archive, O_RDONLY | O_CLOEXEC);
    size_t size = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END);
    char *tar = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (tar == MAP_FAILED)
        return fail_errno(err, ERROR_PACKAGES, "cannot read the cached %s", c->layer.archive);

    volume_recipe recipe = {.kind = KIND,
                            .key = c->layer.id,
                            .tar = {tar, size},
                            .image_id = c->image_id,
                            .identity = identity};
    bool filled = volume_ensure(out, e, &recipe, err);
    munmap(tar, size);
    return filled;
}

bool layer_mount(cJSON *request, engine *e, const confinement *c, const backend_identity *identity,
                 error *err)
{
    if (!c->layer.id)
        return true;
    scoped(volume) files = {0};
    if (!volume_find(&files, e, KIND, c->layer.id, err) && !fill(&files, e, c, identity, err))
        return false;
    request_mount(request, "volume", files.name, c->layer.folder, false);
    return true;
}

bool layer_check(engine *e, const layer *l, const cJSON *request, error *err)
{
    scoped(volume) files = {0};
    if (!l->id || !volume_find(&files, e, KIND, l->id, err))
        return !l->id;
    const cJSON *mount;
    cJSON_ArrayForEach (mount, json_get(json_get(request, "HostConfig"), "Mounts"))
        if (text_equal(json_string(mount, "Source"), files.name))
            return true;
    return fail(err, ERROR_PACKAGES, "the volume of the packages has been replaced; try again");
}

void layer_discard(engine *e, const char *id)
{
    volume_discard(e, KIND, id);
}

void layers_prune(engine *e)
{
    volume_prune(e, KIND);
}
