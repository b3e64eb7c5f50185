#include "backend/docker/guest_files.h"

#include <unistd.h>

#include "backend/docker/architecture.h"
#include "backend/docker/request.h"
#include "backend/docker/tar.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"

enum { MOST_GUEST = 32 * MIB };

/* Without its network set-up, the engine leaves /etc/hosts empty. */
static const char *const etc_files[] = {"hosts", "passwd", "group"};

static void add_account(buffer *passwd, buffer *group, const char *name, unsigned uid, unsigned gid,
                        const char *home)
{
    buffer_printf(passwd, "%s:x:%u:%u::%s:/bin/sh\n", name, uid, gid, home);
    buffer_printf(group, "%s:x:%u:\n", name, gid);
}

static char *find_guest(const char *architecture, error *err)
{
    if (text_equal(architecture, own_architecture()))
        return paths_program(GUEST_NAME);
    autofree char *name = xformat(GUEST_NAME "-%s", architecture);
    autofree char *path = paths_program(name);
    if (access(path, F_OK) == 0)
        return take(path);
    fail(err, ERROR_CONFINEMENT,
         "the engine is %s, and this ctrun has no guest for that; for arm64, build it with "
         "-DCTRUN_ARM64_GUEST=ON",
         architecture);
    return NULL;
}

static bool pack(buffer *tar, engine *e, error *err)
{
    const char *architecture = engine_architecture(e, err);
    autofree char *path = architecture ? find_guest(architecture, err) : NULL;
    if (!path)
        return false;
    scoped(buffer) guest = {0}, passwd = {0}, group = {0};
    if (!file_read(&guest, path, MOST_GUEST, err))
        return fail(err, ERROR_INTERNAL, "%s; install ctrun again", err->message);

    add_account(&passwd, &group, "root", 0, 0, "/root");
    add_account(&passwd, &group, "sandbox", SANDBOX_UID, SANDBOX_UID, SANDBOX_HOME);
    if (geteuid() != 0)
        add_account(&passwd, &group, "caller", geteuid(), getegid(), SANDBOX_HOME);
    add_account(&passwd, &group, "nobody", 65534, 65534, "/nonexistent");

    const tar_file files[] = {
        {GUEST_NAME, 0555, buffer_bytes(&guest)},        {"hosts", 0444, bytes_of(SANDBOX_HOSTS)},
        {"passwd", 0444, buffer_bytes(&passwd)},         {"group", 0444, buffer_bytes(&group)},
        {SECCOMP_FILE, 0444, request_seccomp_profile()},
    };
    tar_pack(tar, files, COUNT(files));
    return true;
}

/* Packed once, so that a broker keeps the guest of its own build through an upgrade. */
static bool describe_content(volume_recipe *recipe, engine *e, error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static buffer tar;
    static sha256_digest digest;

    LOCKED(&lock);
    if (tar.size == 0) {
        if (!pack(&tar, e, err))
            return false;
        digest = sha256_of(buffer_bytes(&tar));
    }
    recipe->tar = buffer_bytes(&tar);
    recipe->key = digest.hex;
    return true;
}

bool guest_files_mount(cJSON *request, engine *e, const engine_traits *traits,
                       const backend_identity *identity, error *err)
{
    volume_recipe recipe = {
        .kind = "guest", .image_id = json_string(request, "Image"), .identity = identity};
    scoped(volume) files = {0};
    if (!describe_content(&recipe, e, err) || !volume_ensure(&files, e, &recipe, err))
        return false;

    request_filter_syscalls(request, traits, files.mountpoint);
    request_mount(request, "volume", files.name, GUEST_FOLDER, false);
    for (size_t i = 0; i < COUNT(etc_files); i++) {
        autofree char *source = path_join(files.mountpoint, etc_files[i]);
        autofree char *target = path_join("/etc", etc_files[i]);
        request_mount(request, "bind", source, target, false);
    }
    return true;
}
