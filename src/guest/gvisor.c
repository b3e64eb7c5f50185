#include "guest/gvisor.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

bool gvisor_is_kernel(void)
{
    return access("/proc/sentry-meminfo", F_OK) == 0;
}

static bool drop_bounding_set(void)
{
    int held;
    for (int capability = 0; (held = prctl(PR_CAPBSET_READ, capability, 0, 0, 0)) >= 0;
         capability++)
        if (held && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) < 0)
            return false;
    return true;
}

/* The kernel clears the other sets once no user id is root's. */
bool gvisor_enter(uid_t user, gid_t group, error *err)
{
    sigset_t all;
    sigfillset(&all);
    return (drop_bounding_set() && setgroups(0, NULL) == 0 && setresgid(group, group, group) == 0 &&
            setresuid(user, user, user) == 0 && sigprocmask(SIG_BLOCK, &all, NULL) == 0) ||
           fail_errno(err, ERROR_CONFINEMENT, "the guest cannot give up root");
}

static bool is_refused(const char *path, int access_mode)
{
    autoclose int fd = open(path, access_mode | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 && errno == EACCES;
}

/* An owner could change the mode. */
bool gvisor_streams_are_private(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        autofree char *path = xformat("/proc/self/fd/%d", fd);
        struct stat status;
        if (fstat(fd, &status) < 0 || status.st_uid == geteuid() || !is_refused(path, O_RDONLY) ||
            !is_refused(path, O_WRONLY))
            return false;
    }
    return true;
}
