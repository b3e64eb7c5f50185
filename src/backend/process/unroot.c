#include "backend/process/unroot.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/resources.h"
#include "base/text.h"

/* Covered in this process's own mount namespace only. */
#define STAGE "/run"

static bool stage(char **source, int source_fd, error *err)
{
    struct stat status;
    autofree char *from = xformat("/proc/self/fd/%d", source_fd);
    autofree char *to = xformat(STAGE "/%d", source_fd);
    if (fstat(source_fd, &status) < 0 ||
        (S_ISDIR(status.st_mode) ? mkdir(to, 0) : mknod(to, S_IFREG, 0)) < 0 ||
        mount(from, to, NULL, MS_BIND | MS_REC, NULL) < 0)
        return fail_errno(err, ERROR_CONFINEMENT, "cannot mount %s", *source);
    *source = take(to);
    return true;
}

static bool is_bind(const char *word)
{
    return text_equal(word, "--bind") || text_equal(word, "--ro-bind");
}

static bool stage_mounts(char **command, error *err)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_SLAVE | MS_REC, NULL) < 0)
        return fail_errno(err, ERROR_CONFINEMENT, "cannot make a mount namespace");

    /* All are opened first, since one may lie beneath STAGE. They close on exec. */
    size_t count = 0;
    while (command[count])
        count++;
    autofree int *sources = xcalloc(count, sizeof *sources);
    for (size_t i = 1; i < count; i++)
        if (is_bind(command[i - 1]) && (sources[i] = open(command[i], O_PATH | O_CLOEXEC)) < 0)
            return fail_errno(err, ERROR_CONFINEMENT, "cannot open %s", command[i]);

    if (mount("stage", STAGE, "tmpfs", 0, "mode=0755") < 0)
        return fail_errno(err, ERROR_CONFINEMENT, "cannot mount a tmpfs on " STAGE);
    for (size_t i = 1; i < count; i++)
        if (is_bind(command[i - 1]) && !stage(&command[i], sources[i], err))
            return false;
    return true;
}

bool unroot(error *err)
{
    if (geteuid() != 0)
        return true;
    if (setgroups(0, NULL) < 0 || setresgid(SANDBOX_UID, SANDBOX_UID, SANDBOX_UID) < 0 ||
        setresuid(SANDBOX_UID, SANDBOX_UID, SANDBOX_UID) < 0)
        return fail_errno(err, ERROR_CONFINEMENT,
                          "a sandbox must not be root, and cannot become user %d", SANDBOX_UID);
    return true;
}

static bool check_access(char *const *command, error *err)
{
    for (; command[0]; command++) {
        bool writable = text_equal(command[0], "--bind");
        if (is_bind(command[0]) && access(command[1], R_OK | X_OK | (writable ? W_OK : 0)) < 0)
            return fail(err, ERROR_CONFINEMENT,
                        "root's sandboxes run as user %d, who may not %s %s; give that user access "
                        "with chown or chmod",
                        SANDBOX_UID, writable ? "write to" : "read", command[2]);
    }
    return true;
}

bool unroot_for(char **command, error *err)
{
    return geteuid() != 0 ||
           (stage_mounts(command, err) && unroot(err) && check_access(command, err));
}
