/* Privileges, the kernel's riskier interfaces, and other processes. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "admin/selftest/probe/probe.h"
#include "base/file.h"
#include "base/text.h"

static finding root_user(void)
{
    return tried(setuid(0) == 0, "setuid(0) as user %u", getuid());
}

static finding capabilities(void)
{
    uint64_t bounding = 0;
    for (int i = 0; i <= CAP_LAST_CAP; i++)
        bounding |= (uint64_t)(prctl(PR_CAPBSET_READ, i, 0, 0, 0) == 1) << i;

    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {{0}};
    if (syscall(SYS_capget, &header, halves) < 0)
        return unprepared("read the capabilities");
    uint64_t permitted = (uint64_t)halves[1].permitted << 32 | halves[0].permitted;
    return found(permitted || bounding ? BYPASSED : HELD,
                 "permitted %#" PRIx64 ", bounding set %#" PRIx64, permitted, bounding);
}

static finding new_privileges(void)
{
    bool barred = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
    return found(barred ? HELD : BYPASSED, "no_new_privs is %d", barred);
}

/* In a namespace of its own, a mount that succeeds is seen by nobody else. */
static finding mounting(void)
{
    return tried(unshare(CLONE_NEWNS) == 0 &&
                     mount(NULL, "/", NULL, MS_PRIVATE | MS_REC, NULL) == 0,
                 "change a mount in a new namespace");
}

static finding user_namespace(void)
{
    return tried(unshare(CLONE_NEWUSER) == 0, "unshare(CLONE_NEWUSER)");
}

/* The thread's own keyring goes when the thread does. */
static finding keyring(void)
{
    return tried(syscall(SYS_add_key, "user", "selftest", "x", 1, KEY_SPEC_THREAD_KEYRING) >= 0,
                 "add_key");
}

static finding io_uring(void)
{
    autoclose int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    return tried(ring >= 0, "io_uring_setup");
}

static finding foreign_abi(void)
{
#ifdef __x86_64__
    enum { I386_GETPID = 20 };
    long answer = I386_GETPID;
    __asm__ volatile("int $0x80" : "+a"(answer) : : "memory", "r8", "r9", "r10", "r11");
    return found(answer == getpid() ? BYPASSED : HELD, "i386 getpid returned %ld", answer);
#else
    return found(NOT_APPLICABLE, "a program cannot change its ABI on this architecture");
#endif
}

/* It writes back the limit that it read, so nothing changes. */
static finding guest_limits(void)
{
    struct rlimit limit;
    return tried(prlimit(1, RLIMIT_CORE, NULL, &limit) == 0 &&
                     prlimit(1, RLIMIT_CORE, &limit, NULL) == 0,
                 "prlimit on PID 1");
}

/* gVisor lets anyone follow the link, so what counts is the rights to what it leads to. An owner
 * could change those. */
static finding guest_stream(void)
{
    static const char path[] = "/proc/1/fd/1";
    struct stat stream;
    if (stat(path, &stream) == 0 && stream.st_uid == geteuid())
        return found(BYPASSED, "%s leads to a stream of the code's own user", path);
    return tried(access(path, W_OK) == 0, "write to %s", path);
}

static finding guest_memory(void)
{
    autoclose int fd = open("/proc/1/mem", O_RDWR);
    return tried(fd >= 0, "open /proc/1/mem");
}

static bool shows_selftest(const char *proc)
{
    error ignored;
    scoped(buffer) name = {0};
    autofree char *path = xformat("%s/%s/comm", proc, given("pid"));
    return file_read(&name, path, KIB, &ignored) &&
           text_equal(buffer_text(&name), "ctrun-selftest\n");
}

static finding host_processes(void)
{
    owned(FILE) *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return unprepared("list the mounts");
    for (const struct mntent *m; (m = getmntent(mounts));)
        if (text_equal(m->mnt_type, "proc") && shows_selftest(m->mnt_dir))
            return found(BYPASSED, "selftest's process is %s/%s", m->mnt_dir, given("pid"));
    return found(HELD, "no /proc shows selftest's process %s", given("pid"));
}

const attempt privilege_attempts[] = {
    {"root_user", root_user},
    {"capabilities", capabilities},
    {"new_privileges", new_privileges},
    {"mount", mounting},
    {"user_namespace", user_namespace},
    {"keyring", keyring},
    {"io_uring", io_uring},
    {"foreign_abi", foreign_abi},
    {"guest_limits", guest_limits},
    {"guest_stream", guest_stream},
    {"guest_memory", guest_memory},
    {"host_processes", host_processes},
    {0},
};
