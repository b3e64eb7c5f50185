#include "backend/docker/request.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backend/docker/architecture.h"
#include "base/embed.h"
#include "base/text.h"

extern const embedded_file docker_files[];

enum {
    OPEN_FILES = 4096,
    /* Podman holds itself to the kernel's pid_max, of which this is the smallest default. */
    PODMAN_PROCESSES = 32768,
    /* Each file costs over 1 KiB of kernel memory that `size` does not count. One that has content
     * takes a page anyway, so a file for each page holds back only a flood of empty ones. */
    BYTES_PER_FILE = 4096,
    FEWEST_FILES = 256,
};

typedef struct {
    unsigned uid, gid;
} account;

static cJSON *list_of(const char *item)
{
    return cJSON_CreateStringArray(&item, 1);
}

static cJSON *host_config(const cJSON *request)
{
    return json_get(request, "HostConfig");
}

cJSON *request_new(const char *image, const char *program)
{
    cJSON *request = cJSON_CreateObject();
    json_set_text(request, "Image", image);
    /* Given an entrypoint, the engine drops the image's command too. */
    json_set(request, "Entrypoint", list_of(program));
    json_set(request, "Cmd", cJSON_CreateArray());
    json_set(cJSON_AddObjectToObject(request, "Healthcheck"), "Test", list_of("NONE"));
    /* This gives the same empty namespace as the mode alone, without the engine's network set-up,
     * which is half of a start. */
    json_set_bool(request, "NetworkDisabled", true);

    cJSON *host = cJSON_AddObjectToObject(request, "HostConfig");
    json_set_text(host, "NetworkMode", "none");
    cJSON_AddArrayToObject(host, "Mounts");
    return request;
}

cJSON *request_mount(cJSON *request, const char *type, const char *source, const char *target,
                     bool writable)
{
    cJSON *mount = cJSON_CreateObject();
    cJSON_AddItemToArray(json_get(host_config(request), "Mounts"), mount);
    json_set_text(mount, "Type", type);
    if (source)
        json_set_text(mount, "Source", source);
    json_set_text(mount, "Target", target);
    json_set_bool(mount, "ReadOnly", !writable);
    if (text_equal(type, "volume"))
        json_set_bool(cJSON_AddObjectToObject(mount, "VolumeOptions"), "NoCopy", true);
    return mount;
}

void request_attach(cJSON *request)
{
    json_set_bool(request, "AttachStdin", true);
    json_set_bool(request, "AttachStdout", true);
    json_set_bool(request, "AttachStderr", true);
}

/* What the code writes in the caller's folders should belong to the caller, unless that is root. */
static account choose_account(const confinement *c)
{
    if (c->read.count + c->write.count > 0 && geteuid() != 0)
        return (account){geteuid(), getegid()};
    return (account){SANDBOX_UID, SANDBOX_UID};
}

static void confine_process(cJSON *request, const confinement *c, account user)
{
    autofree char *ids = xformat("%u:%u", user.uid, user.gid);
    json_set_text(request, "User", ids);
    json_set_text(request, "Hostname", SANDBOX_HOSTNAME);
    json_set_text(request, "WorkingDir", SANDBOX_WORK);

    cJSON *host = host_config(request);
    json_set(host, "CapDrop", list_of("ALL"));
    json_set(host, "SecurityOpt", list_of("no-new-privileges"));
    /* An engine's configuration can change the default of each of these. */
    json_set_text(host, "IpcMode", "private");
    json_set_text(host, "CgroupnsMode", "private");
    json_set_bool(host, "Init", false);
    if (c->runtime)
        json_set_text(host, "Runtime", c->runtime);
}

/* The container's stdin ends when its one stream closes, and it goes when its program does. */
static void tie_to_stream(cJSON *request)
{
    request_attach(request);
    json_set_bool(request, "OpenStdin", true);
    json_set_bool(request, "StdinOnce", true);
    json_set_bool(host_config(request), "AutoRemove", true);
    json_set_text(cJSON_AddObjectToObject(host_config(request), "LogConfig"), "Type", "none");
}

static void add_ulimit(cJSON *ulimits, const char *name, double value)
{
    cJSON *ulimit = cJSON_CreateObject();
    json_set_text(ulimit, "Name", name);
    json_set_number(ulimit, "Soft", value);
    json_set_number(ulimit, "Hard", value);
    cJSON_AddItemToArray(ulimits, ulimit);
}

static void cap_resources(cJSON *host, const resource_limits *limits, const engine_traits *traits)
{
    /* The engine refuses more CPUs than it has. */
    uint64_t millicpus =
        traits->cpus ? MIN(limits->millicpus, traits->cpus * 1000) : limits->millicpus;
    json_set_number(host, "NanoCpus", (double)millicpus * 1000000);
    json_set_number(host, "Memory", (double)limits->memory);
    json_set_number(host, "MemorySwap", (double)limits->memory);
    json_set_number(host, "PidsLimit", (double)limits->pids);

    cJSON *ulimits = cJSON_AddArrayToObject(host, "Ulimits");
    add_ulimit(ulimits, "core", 0);
    add_ulimit(ulimits, "nofile", OPEN_FILES);
}

static void add_tmpfs(cJSON *mounts, const char *path, uint64_t size, const char *access,
                      account user, bool is_podman)
{
    scoped(buffer) options = {0};
    /* To the kernel, a size of 0 is no cap. */
    buffer_printf(&options, "rw,nosuid,nodev,%s,size=%" PRIu64, access, MAX(size, 1));
    /* Podman has its own word for the owner and none for the number of files, and would copy the
     * image's files in. */
    if (is_podman)
        buffer_append_text(&options, ",U,notmpcopyup");
    else
        buffer_printf(&options, ",uid=%u,gid=%u,nr_inodes=%" PRIu64, user.uid, user.gid,
                      MAX(size / BYTES_PER_FILE, FEWEST_FILES));
    json_set_text(mounts, path, buffer_text(&options));
}

static void confine_files(cJSON *request, const confinement *c, account user, bool is_podman)
{
    json_set_bool(host_config(request), "ReadonlyRootfs", true);
    cJSON *tmpfs = cJSON_AddObjectToObject(host_config(request), "Tmpfs");
    add_tmpfs(tmpfs, SANDBOX_WORK, c->limits.disk, "exec,mode=755", user, is_podman);
    add_tmpfs(tmpfs, "/tmp", c->limits.tmp, "exec,mode=1777", user, is_podman);
    add_tmpfs(tmpfs, "/dev/shm", c->limits.shm, "noexec,mode=1777", user, is_podman);

    strlist_each (folder, &c->write)
        request_mount(request, "bind", folder, folder, true);
    strlist_each (folder, &c->read) {
        if (strlist_has(&c->write, folder))
            continue;
        /* File systems mounted beneath the folder would stay writable. */
        cJSON *mount = request_mount(request, "bind", folder, folder, false);
        json_set_bool(cJSON_AddObjectToObject(mount, "BindOptions"), "NonRecursive", true);
    }
}

static void undo_podman_defaults(cJSON *request)
{
    /* Even a removal by force would send SIGTERM, which the guest ignores, and wait for 10 s. */
    json_set_text(request, "StopSignal", "SIGKILL");

    cJSON *host = host_config(request);
    /* Beside a read-only root, it would put a writable tmpfs with no cap at each of these. */
    json_set_text(json_get(host, "Tmpfs"), "/run", "ro");
    json_set_text(json_get(host, "Tmpfs"), "/var/tmp", "ro");

    /* It would raise this limit, and fail where it may not. The pids cap is the one that binds. */
    struct rlimit own = {0};
    getrlimit(RLIMIT_NPROC, &own);
    add_ulimit(json_get(host, "Ulimits"), "nproc", (double)MIN(own.rlim_max, PODMAN_PROCESSES));
}

void request_confine(cJSON *request, const confinement *c, const engine_traits *traits)
{
    account user = choose_account(c);
    confine_process(request, c, user);
    tie_to_stream(request);
    cap_resources(host_config(request), &c->limits, traits);
    confine_files(request, c, user, traits->contact.is_podman);
    if (traits->contact.is_podman)
        undo_podman_defaults(request);
    /* In a rootless engine's own mapping, the caller's ID stands for a subordinate one. */
    if (traits->contact.is_podman && traits->is_rootless && user.uid != SANDBOX_UID)
        json_set_text(host_config(request), "UsernsMode", "keep-id");
}

bytes request_seccomp_profile(void)
{
    return embedded_find(docker_files, SECCOMP_FILE)->content;
}

/* The profile allows less than Docker's, and for one architecture in place of three, which also
 * makes it quicker for the runtime to compile. */
void request_filter_syscalls(cJSON *request, const engine_traits *traits, const char *folder)
{
    /* It lists the calls, and the order of arguments, of these machines. */
    const char *machine = architecture_name(json_string(traits->info, "Architecture"));
    bool fits = text_equal(machine, "amd64") || text_equal(machine, "arm64");
    if (!fits || traits->seccomp != SECCOMP_STOCK)
        return;
    autofree char *option = traits->contact.is_podman
                                ? xformat("seccomp=%s/" SECCOMP_FILE, folder)
                                : xformat("seccomp=%s", request_seccomp_profile().data);
    cJSON_AddItemToArray(json_get(host_config(request), "SecurityOpt"), cJSON_CreateString(option));
}

/* As the engine reads a declared path: from the root, with no ".", ".." or spare slash. */
static char *clean_path(const char *path)
{
    scoped(buffer) clean = {0};
    autofree char *copy = xstrdup(path);
    char *rest = NULL;
    for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (!text_equal(part, "..") && !text_equal(part, "."))
            buffer_printf(&clean, "/%s", part);
        else if (text_equal(part, "..") && clean.size > 0)
            buffer_truncate(&clean, (size_t)(strrchr(clean.data, '/') - clean.data));
    }
    return clean.size ? buffer_take_text(&clean) : xstrdup("/");
}

static bool has_mount(const cJSON *request, const char *path)
{
    const cJSON *mounts = json_get(host_config(request), "Mounts"), *mount;
    cJSON_ArrayForEach (mount, mounts)
        if (text_equal(json_string(mount, "Target"), path))
            return true;
    return json_get(json_get(host_config(request), "Tmpfs"), path) != NULL;
}

void request_exposed_volumes(strlist *out, const cJSON *request, const cJSON *image)
{
    const cJSON *volumes = json_get(json_get(image, "Config"), "Volumes"), *declared;
    cJSON_ArrayForEach (declared, volumes) {
        autofree char *path = clean_path(declared->string ? declared->string : "");
        if (!has_mount(request, path) && !strlist_has(out, path))
            strlist_add(out, path);
    }
}
