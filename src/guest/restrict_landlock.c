#include "guest/restrict_landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Rights that are newer than some distributions' headers, and the versions that brought them. */
#define ACCESS_REFER (1ULL << 13)
#define ACCESS_RESOLVE_UNIX (1ULL << 16)
enum { VERSION_REFER = 2, VERSION_RESOLVE_UNIX = 9 };

static long landlock_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

bool landlock_covers_sockets(void)
{
    return landlock_version() >= VERSION_RESOLVE_UNIX;
}

static bool allow(int ruleset, const char *path, uint64_t access, error *err)
{
    autoclose int fd = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    if (fd < 0 || syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return fail_errno(err, ERROR_CONFINEMENT, "Landlock takes no rule for %s", path);
    return true;
}

static bool allow_executing(int ruleset, const strlist *paths, error *err)
{
    strlist_each (path, paths)
        if (!allow(ruleset, path, LANDLOCK_ACCESS_FS_EXECUTE, err))
            return false;
    return true;
}

bool landlock_confine(const program_set *programs, bool own_sockets_only, error *err)
{
    long version = landlock_version();
    if (version < 1)
        return fail(err, ERROR_CONFINEMENT,
                    "commands.allow needs Landlock, which this kernel or runtime does not offer; "
                    "use Linux 5.13 or later with landlock in its lsm= list, or a profile without "
                    "commands.allow");

    /* Any ruleset forbids moving a file to another folder, unless it says otherwise. */
    uint64_t refer = version >= VERSION_REFER ? ACCESS_REFER : 0;
    struct landlock_ruleset_attr handled = {
        .handled_access_fs = refer | (programs ? LANDLOCK_ACCESS_FS_EXECUTE : 0) |
                             (own_sockets_only ? ACCESS_RESOLVE_UNIX : 0),
    };
    autoclose int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return fail_errno(err, ERROR_CONFINEMENT, "cannot make a Landlock ruleset");

    if (refer && !allow(ruleset, "/", refer, err))
        return false;
    if (programs && !(allow_executing(ruleset, &programs->files, err) &&
                      allow_executing(ruleset, &programs->loaders, err)))
        return false;
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 ||
           fail_errno(err, ERROR_CONFINEMENT, "cannot apply the Landlock ruleset");
}
