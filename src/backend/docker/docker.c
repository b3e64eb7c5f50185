/* The back end that makes each sandbox a container. */
#include <string.h>

#include "backend/docker/catalog.h"
#include "backend/docker/container.h"
#include "backend/docker/guest_files.h"
#include "backend/docker/gvisor.h"
#include "backend/docker/layer.h"
#include "backend/docker/link.h"
#include "backend/docker/podman.h"
#include "backend/docker/pull.h"
#include "backend/docker/reference.h"
#include "backend/docker/request.h"
#include "backend/docker/run_line.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"

/* What the engine gives an image that sets none. */
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

typedef struct {
    backend backend;
    backend_identity identity;
    engine *engine;
    catalog *catalog;
} docker;

static bool fail_absent(error *err, const char *name)
{
    const char *built_here =
        text_starts_with(name, LOCAL_IMAGE_PREFIX) ? name + strlen(LOCAL_IMAGE_PREFIX) : NULL;
    return fail(err, ERROR_IMAGE, "the engine has no image %s; run `ctrun image %s %s`", name,
                built_here ? "build" : "pull", built_here ? built_here : name);
}

/* Sets `name` to the first candidate that is present, or else to the last. */
static cJSON *first_present(const char **name, docker *self, const strlist *candidates, error *err)
{
    fail(err, ERROR_IMAGE, "no image is named; choose one with --image");
    strlist_each (candidate, candidates) {
        *name = candidate;
        cJSON *image = catalog_inspect(self->catalog, candidate, err);
        if (image || err->code != ERROR_NOT_FOUND)
            return image;
    }
    return NULL;
}

static bool wants_pull(const image_query *query, const char *name, bool present)
{
    if (query->pull == PULL_NEVER || text_starts_with(name, LOCAL_IMAGE_PREFIX))
        return false;
    /* The candidates before the last stand for what the user has built. */
    bool is_last = name == query->candidates->items[query->candidates->count - 1];
    return !present || (query->pull == PULL_ALWAYS && is_last);
}

static bool resolve_image(backend *base, confinement *c, const image_query *query, progress *p,
                          error *err)
{
    docker *self = (docker *)base;
    const char *name = "";
    owned(cJSON) *image = first_present(&name, self, query->candidates, err);
    if (!image && err->code != ERROR_NOT_FOUND)
        return false;

    if (wants_pull(query, name, image != NULL)) {
        if (!pull_image(self->engine, name, query->docker_config, p, err))
            return false;
        catalog_forget(self->catalog);
        cJSON_Delete(image);
        image = catalog_inspect(self->catalog, name, err);
    }
    if (!image)
        return err->code == ERROR_NOT_FOUND && fail_absent(err, name);
    if (!catalog_check_platform(image, name, err) || !podman_check(self->engine, c, image, err))
        return false;

    char *chosen = xstrdup(name);
    free(c->image);
    free(c->image_id);
    c->image = chosen;
    c->image_id = xstrdup(json_string(image, "Id"));
    return true;
}

static bool check_outside(const strlist *folders, const char *path, error *err)
{
    strlist_each (folder, folders)
        if (path_beneath(path, folder))
            return fail(
                err, ERROR_IMAGE,
                "the image declares a volume at %s, which would hide part of the folder %s; "
                "list that path under `files` too, or use another image",
                path, folder);
    return true;
}

/* A volume that the image declares cannot be left out, only replaced: here by a read-only copy of
 * what the image has there. */
static bool freeze_volume(cJSON *request, docker *self, const confinement *c, const char *path,
                          error *err)
{
    autofree char *origin = xformat("%s:%s", c->image_id, path);
    sha256_digest key = sha256_of(bytes_of(origin));
    volume_recipe recipe = {.kind = "image",
                            .key = key.hex,
                            .image_path = path,
                            .image_id = c->image_id,
                            .identity = &self->identity};
    scoped(volume) copy = {0};
    if (!check_outside(&c->read, path, err) || !check_outside(&c->write, path, err) ||
        !volume_ensure(&copy, self->engine, &recipe, err))
        return false;
    request_mount(request, "volume", copy.name, path, false);
    return true;
}

/* The same paths on another machine are somebody else's files. */
static bool check_folders(const confinement *c, const route *r, error *err)
{
    return r->kind == ROUTE_UNIX || c->read.count + c->write.count == 0 ||
           fail(err, ERROR_CONFINEMENT,
                "the engine at %s is remote, so it cannot mount the folders under `files`; copy "
                "files in with --file, or use a local engine",
                r->name);
}

static cJSON *build_request(docker *self, const confinement *c, const cJSON *image, error *err)
{
    scoped(engine_traits) traits = {0};
    if (!engine_traits_read(&traits, self->engine, err) ||
        !check_folders(c, traits.contact.route, err))
        return NULL;
    owned(cJSON) *request = request_new(c->image_id, GUEST_PATH);
    request_confine(request, c, &traits);
    gvisor_adapt(request, &c->limits, &traits);
    if (!guest_files_mount(request, self->engine, &traits, &self->identity, err) ||
        !layer_mount(request, self->engine, c, &self->identity, err))
        return NULL;

    scoped(strlist) exposed = {0};
    request_exposed_volumes(&exposed, request, image);
    strlist_each (path, &exposed)
        if (!freeze_volume(request, self, c, path, err))
            return NULL;
    return take(request);
}

/* `described` is an image or a container, and `asked` the container's HostConfig. */
static guest_link *make_link(docker *self, int fd, const char *id, const cJSON *described,
                             const cJSON *asked)
{
    guest_link *link = link_new(fd, id);
    json_strings(&link->env, json_get(described, "Config"), "Env");
    if (!strlist_get(&link->env, "PATH"))
        strlist_set(&link->env, "PATH", DEFAULT_PATH);
    link->limits_vouched = gvisor_vouches(self->engine, id, asked);
    return link;
}

/* Attaching comes first, so that none of the guest's output is lost. */
static int attach_and_start(engine *e, const char *id, error *err)
{
    /* Podman scans stdin for its default keys unless they are given as empty. */
    autofree char *attach =
        xformat("/containers/%s/attach?stream=1&stdin=1&stdout=1&stderr=1&detachKeys=", id);
    autofree char *start = xformat("/containers/%s/start", id);
    autoclose int fd =
        engine_open_stream(e, &(engine_request){.method = "POST", .path = attach}, err);
    if (fd < 0 || !engine_tell(e, &(engine_request){.method = "POST", .path = start}, err))
        return -1;
    return take_fd(&fd);
}

static guest_link *launch(docker *self, const confinement *c, error *err)
{
    owned(cJSON) *image = catalog_inspect(self->catalog, c->image_id, err);
    owned(cJSON) *request = image ? build_request(self, c, image, err) : NULL;
    autofree char *id =
        request ? container_create(self->engine, request, &self->identity, err) : NULL;
    if (!id)
        return NULL;

    int fd = layer_check(self->engine, &c->layer, request, err)
                 ? attach_and_start(self->engine, id, err)
                 : -1;
    if (fd < 0) {
        container_remove(self->engine, id);
        return NULL;
    }
    guest_link *link = make_link(self, fd, id, image, json_get(request, "HostConfig"));
    search_paths_add(&link->env, &c->layer.search_paths);
    return link;
}

static void explain_failed_start(error *err, const confinement *c)
{
    /* crun says: controller `cpu` is not available */
    const char *controller = strstr(err->message, "controller `");
    const char *missing = controller ? strstr(controller, " is not available") : NULL;
    if (err->code != ERROR_ENGINE && err->code != ERROR_NOT_FOUND)
        return;
    if (c->runtime && strcasestr(err->message, "runtime") && strstr(err->message, c->runtime) &&
        !strstr(err->message, "OCI runtime create"))
        fail(err, ERROR_CONFINEMENT,
             "the runtime \"%s\" is not available (%s); install it and register it with the engine",
             c->runtime, err->message);
    else if (missing)
        fail(err, ERROR_CONFINEMENT,
             "the engine cannot enforce the limits without the cgroup %.*s; " ROOTLESS_REMEDY,
             (int)(missing - controller), controller);
    else if (strstr(err->message, "bind source path does not exist"))
        fail(err, ERROR_ENGINE, "%s; folders under `files` must be on the engine's machine",
             err->message);
    else
        fail(err, ERROR_ENGINE, "cannot start a container of %s (%s); try `ctrun doctor`", c->image,
             err->message);
}

static guest_link *start(backend *base, const confinement *c, error *err)
{
    guest_link *link = launch((docker *)base, c, err);
    if (!link)
        explain_failed_start(err, c);
    return link;
}

/* The second guest gets the arguments of the first. */
static int exec_recovery(engine *e, const char *id, const cJSON *container, error *err)
{
    scoped(strlist) command = {0};
    strlist_add(&command, GUEST_PATH);
    strlist_add(&command, "--recover");
    json_strings(&command, json_get(container, "Config"), "Cmd");
    owned(cJSON) *exec = cJSON_CreateObject();
    json_set_strings(exec, "Cmd", &command);
    request_attach(exec);
    autofree char *path = xformat("/containers/%s/exec", id);
    owned(cJSON) *created =
        engine_ask(e, &(engine_request){.method = "POST", .path = path, .json = exec}, err);
    if (!created)
        return -1;

    const char *exec_id = json_string(created, "Id");
    autofree char *run = xformat("/exec/%s/start", exec_id ? exec_id : "");
    owned(cJSON) *attached = cJSON_CreateObject();
    return engine_open_stream(e, &(engine_request){.method = "POST", .path = run, .json = attached},
                              err);
}

static guest_link *recover(backend *base, const char *sandbox_id, error *err)
{
    docker *self = (docker *)base;
    owned(cJSON) *container = engine_get(self->engine, err, "/containers/%s/json", sandbox_id);
    if (!container)
        return NULL;
    if (cJSON_IsFalse(json_get(json_get(container, "State"), "Running"))) {
        container_remove(self->engine, sandbox_id);
        fail(err, ERROR_NOT_FOUND, "the container has stopped, and its files have gone with it");
        return NULL;
    }

    int fd = exec_recovery(self->engine, sandbox_id, container, err);
    if (fd < 0)
        return NULL;
    guest_link *link =
        make_link(self, fd, sandbox_id, container, json_get(container, "HostConfig"));
    link_expect_engine(link);
    return link;
}

static bool ran_out_of_memory(backend *base, const char *sandbox_id)
{
    return gvisor_ran_out_of_memory(((docker *)base)->engine, sandbox_id);
}

static void await_exit(backend *base, const char *sandbox_id)
{
    container_await_removal(((docker *)base)->engine, sandbox_id);
}

static void destroy(backend *base, const char *sandbox_id)
{
    container_remove(((docker *)base)->engine, sandbox_id);
}

static void sweep(backend *base, sweep_filter *abandoned, void *context)
{
    docker *self = (docker *)base;
    container_sweep(self->engine, self->identity.owner, abandoned, context);
    /* A volume that was being filled is held by one of those containers. */
    volume_sweep(self->engine, self->identity.owner, abandoned, context);
}

static void equivalent_command(backend *base, strlist *out, const confinement *c,
                               const strlist *command)
{
    docker *self = (docker *)base;
    /* Without an engine, the line lacks only what depends on one. */
    error ignored;
    scoped(engine_traits) traits = {0};
    owned(cJSON) *image = engine_traits_read(&traits, self->engine, &ignored) && c->image_id
                              ? catalog_inspect(self->catalog, c->image_id, &ignored)
                              : NULL;
    owned(cJSON) *request = request_new(c->image, command->items[0]);
    request_confine(request, c, &traits);

    scoped(strlist) exposed = {0};
    request_exposed_volumes(&exposed, request, image);
    strlist_each (path, &exposed)
        request_mount(request, "tmpfs", NULL, path, false);
    run_line_build(out, request, (const char *const *)command->items + 1, traits.contact.api);
}

backend *docker_backend_new(const backend_identity *identity)
{
    docker *self = NEW(docker);
    self->backend = (backend){
        .name = "docker",
        .has_cgroups = true,
        .resolve_image = resolve_image,
        .start = start,
        .recover = recover,
        .ran_out_of_memory = ran_out_of_memory,
        .await_exit = await_exit,
        .destroy = destroy,
        .sweep = sweep,
        .equivalent_command = equivalent_command,
    };
    self->identity = (backend_identity){xstrdup(identity->owner), xstrdup(identity->broker)};
    self->engine = engine_new();
    self->catalog = catalog_new(self->engine);
    return &self->backend;
}
