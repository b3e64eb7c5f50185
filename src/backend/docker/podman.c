#include "backend/docker/podman.h"

#include <string.h>

#include "base/text.h"

/* It ignores the runtime of a request, and uses that of its service. */
static bool check_runtime(engine *e, const char *runtime, error *err)
{
    owned(cJSON) *info = engine_info(e, err);
    if (!info)
        return false;
    const char *used = json_string(info, "DefaultRuntime");
    return (used && text_equal(basename(used), runtime)) ||
           fail(err, ERROR_CONFINEMENT,
                "the runtime \"%s\" is not available, since Podman's socket uses only its default; "
                "set `runtime` in containers.conf, restart the service and run `ctrun stop`",
                runtime);
}

/* It joins a mount's fields into a line of CSV with no quoting, so a path could add its own. */
static bool check_path(const char *path, error_code code, const char *what, error *err)
{
    return !path || !strpbrk(path, ",\"\r\n") ||
           fail(err, code,
                "Podman cannot mount the %s %s, whose name has a comma, a quote or a line break",
                what, path);
}

static bool check_folders(const strlist *folders, error *err)
{
    strlist_each (folder, folders)
        if (!check_path(folder, ERROR_CONFINEMENT, "folder", err))
            return false;
    return true;
}

bool podman_check(engine *e, const confinement *c, const cJSON *image, error *err)
{
    engine_contact contact;
    if (!engine_find(&contact, e, err))
        return false;
    if (!contact.is_podman)
        return true;

    const cJSON *volumes = json_get(json_get(image, "Config"), "Volumes"), *declared;
    cJSON_ArrayForEach (declared, volumes)
        if (!check_path(declared->string, ERROR_IMAGE, "image's volume", err))
            return false;
    return check_folders(&c->read, err) && check_folders(&c->write, err) &&
           (!c->runtime || check_runtime(e, c->runtime, err));
}
