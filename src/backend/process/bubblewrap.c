#include "backend/process/bubblewrap.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define USER_ID "1000"
#define GUEST_INSIDE "/.ctrun/ctrun-guest"

#define ADD(list, ...) add_words(list, (const char *const[]){__VA_ARGS__, NULL})

const bubblewrap_file bubblewrap_files[] = {
    {"/etc/passwd", "sandbox:x:" USER_ID ":" USER_ID "::" SANDBOX_HOME ":/bin/sh\n"
                    "nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"},
    {"/etc/group", "sandbox:x:" USER_ID ":\nnogroup:x:65534:\n"},
    {"/etc/hosts", SANDBOX_HOSTS},
    {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
};

/* Patterns for the system's programs and libraries, and for what of /etc they cannot do without.
 * Nothing here may hold a secret or say whose machine this is. */
/* clang-format off */
static const char *const system_paths[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib64",
    "/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*.path", "/etc/os-release",
    "/etc/mime.types", "/etc/protocols", "/etc/services",
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates/extracted",
    "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust/extracted",
    "/etc/crypto-policies",
    "/etc/fonts", "/etc/matplotlibrc", "/etc/java*",
};
/* clang-format on */

/* bubblewrap's complaints, and what to do about each. */
#define ALLOW_NAMESPACES                                                                       \
    "tiers 1 and 2 need user namespaces: allow them (the sysctl user.max_user_namespaces; on " \
    "Ubuntu, an AppArmor profile for bwrap), or set `backend: docker` in the profile"
static const struct {
    const char *complaint, *remedy;
} remedies[] = {
    {"Unknown option", "install bubblewrap 0.7 or later, or set `backend: docker` in the profile"},
    {"namespace", ALLOW_NAMESPACES},
    {"uid map", ALLOW_NAMESPACES},
    {"loopback", ALLOW_NAMESPACES},
    {"mount proc", "run ctrun outside this container, or set `backend: docker` in the profile"},
};

static void add_words(strlist *out, const char *const *words)
{
    for (; *words; words++)
        strlist_add(out, *words);
}

static void add_system_path(strlist *out, const char *path)
{
    /* A link into /usr, as /bin is on most systems, saves a mount. */
    char target[PATH_MAX] = "";
    if (readlink(path, target, sizeof target - 1) > 0 && text_starts_with(target, "usr/"))
        ADD(out, "--symlink", target, path);
    else
        ADD(out, "--ro-bind-try", path, path);
}

static void add_system(strlist *out)
{
    for (size_t i = 0; i < COUNT(system_paths); i++) {
        glob_t found = {0};
        glob(system_paths[i], 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            add_system_path(out, found.gl_pathv[j]);
        globfree(&found);
    }
    ADD(out, "--dev", "/dev", "--proc", "/proc");
    /* It names the keys of the user who runs ctrun. */
    if (access("/proc/keys", F_OK) == 0)
        ADD(out, "--ro-bind-try", "/dev/null", "/proc/keys");
}

static void add_tmpfs(strlist *out, const char *path, uint64_t size)
{
    autofree char *digits = xformat("%" PRIu64, size);
    ADD(out, "--size", digits, "--tmpfs", path);
}

/* A folder is mounted after those that it lies in, or they would hide it. */
static void add_folders(strlist *out, const confinement *c)
{
    scoped(strlist) folders = {0};
    strlist_extend(&folders, &c->read);
    strlist_extend(&folders, &c->write);
    strlist_sort(&folders);
    strlist_each (folder, &folders)
        ADD(out, strlist_has(&c->write, folder) ? "--bind" : "--ro-bind", folder, folder);
}

static void add_sandbox(strlist *out, const confinement *c)
{
    /* --unshare-all alone would go on without a user namespace. */
    ADD(out, "bwrap", "--unshare-all", "--unshare-user", "--uid", USER_ID, "--gid", USER_ID,
        "--cap-drop", "ALL", "--hostname", SANDBOX_HOSTNAME, "--new-session", "--die-with-parent",
        "--clearenv", "--chdir", SANDBOX_WORK);
    add_system(out);
    add_tmpfs(out, SANDBOX_WORK, c->limits.disk);
    add_tmpfs(out, "/tmp", c->limits.tmp);
    add_tmpfs(out, "/dev/shm", c->limits.shm);
    add_folders(out, c);
}

/* Both are tmpfs without a cap, and the sandbox's user owns them. */
static void end_options(strlist *out)
{
    ADD(out, "--remount-ro", "/dev", "--remount-ro", "/", "--");
}

void bubblewrap_guest_command(strlist *out, const confinement *c, const char *guest, int first_file)
{
    add_sandbox(out, c);
    for (int i = 0; i < BUBBLEWRAP_FILE_COUNT; i++) {
        autofree char *fd = xformat("%d", first_file + i);
        ADD(out, "--perms", "0644", "--file", fd, bubblewrap_files[i].path);
    }
    ADD(out, "--ro-bind", guest, GUEST_INSIDE, "--as-pid-1");
    end_options(out);
    ADD(out, GUEST_INSIDE);
}

void bubblewrap_plain_command(strlist *out, const confinement *c, const strlist *command)
{
    add_sandbox(out, c);
    ADD(out, "--setenv", "PATH", BUBBLEWRAP_PATH);
    end_options(out);
    strlist_extend(out, command);
}

bool bubblewrap_explain(error *err, const char *said)
{
    int length = (int)strcspn(said, "\n");
    if (!text_starts_with(said, "bwrap: "))
        return fail(err, ERROR_SANDBOX_LOST, "%.*s", length, said);
    for (size_t i = 0; i < COUNT(remedies); i++)
        if (strstr(said, remedies[i].complaint))
            return fail(err, ERROR_CONFINEMENT, "%.*s; %s", length, said, remedies[i].remedy);
    return fail(err, ERROR_CONFINEMENT, "%.*s", length, said);
}
