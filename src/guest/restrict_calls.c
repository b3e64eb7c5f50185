#include "guest/restrict_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/memory.h"

#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 0x0008U
#endif

#define DO_NOTHING FAIL_WITH(0)

#define NEW_NAMESPACES                                                                            \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)

/* clang-format off */
static const uint32_t forbidden[] = {
    /* Namespaces and mounts */
    SYS_unshare, SYS_setns, SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_open_tree,
    SYS_move_mount, SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_mount_setattr,
    SYS_open_by_handle_at,
    /* Keyrings, which no namespace keeps apart */
    SYS_add_key, SYS_request_key, SYS_keyctl,
    /* Large interfaces that kernel exploits rely on. io_uring also goes around this filter. */
    SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_io_uring_setup, SYS_io_uring_enter,
    SYS_io_uring_register, SYS_fanotify_init, SYS_vmsplice, SYS_move_pages, SYS_migrate_pages,
    /* Other processes' descriptors and pages */
    SYS_kcmp, SYS_pidfd_getfd, SYS_process_madvise,
    /* The machine */
    SYS_syslog, SYS_acct, SYS_reboot, SYS_kexec_load, SYS_kexec_file_load, SYS_init_module,
    SYS_finit_module, SYS_delete_module, SYS_swapon, SYS_swapoff, SYS_quotactl, SYS_quotactl_fd,
    SYS_settimeofday, SYS_clock_settime, SYS_sethostname, SYS_setdomainname, SYS_vhangup,
#ifdef __x86_64__
    SYS_iopl, SYS_ioperm, SYS_modify_ldt, SYS_uselib, SYS_ustat, SYS_sysfs,
#endif
};
/* clang-format on */

static const filter_rule forbidden_uses[] = {
    {SYS_clone, FAIL_WITH(EPERM), {HAS_ANY(LOW(0), NEW_NAMESPACES)}},
    /* Its flags are in memory, where a filter cannot look. ENOSYS makes libc use clone. */
    {.call = SYS_clone3, .action = FAIL_WITH(ENOSYS)},
    {SYS_ioctl, FAIL_WITH(EPERM), {IS(LOW(1), TIOCSTI)}},
    {SYS_ioctl, FAIL_WITH(EPERM), {IS(LOW(1), TIOCLINUX)}},
    {SYS_personality,
     FAIL_WITH(EPERM),
     {HAS_ANY(LOW(0), ~(uint32_t)(PER_LINUX32 | UNAME26)), IS_NOT(LOW(0), UINT32_MAX)}},
    /* Of the other families, vsock leads out of a network namespace. */
    {SYS_socket,
     FAIL_WITH(EAFNOSUPPORT),
     {IS_NOT(LOW(0), AF_UNIX), IS_NOT(LOW(0), AF_INET), IS_NOT(LOW(0), AF_INET6),
      IS_NOT(LOW(0), AF_NETLINK)}},
    {SYS_socketpair, FAIL_WITH(EAFNOSUPPORT), {IS_NOT(LOW(0), AF_UNIX)}},
};

void refuse_dangerous_calls(filter *f)
{
    filter_add_unknown(f);
    filter_add(f, forbidden_uses, COUNT(forbidden_uses));
    for (size_t i = 0; i < COUNT(forbidden); i++)
        filter_add(f, &(filter_rule){.call = forbidden[i], .action = FAIL_WITH(EPERM)}, 1);
}

void refuse_limiting(filter *f, pid_t thread)
{
    filter_add(f, &(filter_rule){SYS_prlimit64, FAIL_WITH(EPERM), {IS(LOW(0), thread)}}, 1);
}

void close_gvisor_gaps(filter *f)
{
    static const uint32_t senders[] = {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo,
                                       SYS_rt_tgsigqueueinfo};
    static const filter_rule rules[] = {
        /* A signal that is sent later, to a descriptor's owner or to the caller's parent. */
        {SYS_fcntl, FAIL_WITH(EINVAL), {IS(LOW(1), F_SETSIG), IS(LOW(2), SIGKILL)}},
        {SYS_fcntl, FAIL_WITH(EINVAL), {IS(LOW(1), F_SETSIG), IS(LOW(2), SIGSTOP)}},
        {SYS_clone, FAIL_WITH(EINVAL), {{TEST_EQUAL, LOW(0), CSIGNAL, SIGKILL}}},
        {SYS_clone, FAIL_WITH(EINVAL), {{TEST_EQUAL, LOW(0), CSIGNAL, SIGSTOP}}},
        /* A filter cannot see whom it is for. */
        {.call = SYS_pidfd_send_signal, .action = FAIL_WITH(ENOSYS)},
        /* The engine's profile leaves these out, but gVisor does not apply that. */
        {.call = SYS_process_vm_readv, .action = FAIL_WITH(EPERM)},
        {.call = SYS_process_vm_writev, .action = FAIL_WITH(EPERM)},
        /* Its queues carry no messages, and cannot be listed to be wiped. */
        {.call = SYS_mq_open, .action = FAIL_WITH(ENOSYS)},
    };
    for (size_t i = 0; i < COUNT(senders); i++)
        filter_add(f, &(filter_rule){senders[i], DO_NOTHING, {IS(LOW(0), 1)}}, 1);
    filter_add(f, rules, COUNT(rules));
}

void refuse_new_processes(filter *f)
{
    static const filter_rule rules[] = {
        {SYS_clone, FAIL_WITH(EPERM), {HAS_NONE(LOW(0), CLONE_THREAD)}},
#ifdef __x86_64__
        {.call = SYS_fork, .action = FAIL_WITH(EPERM)},
        {.call = SYS_vfork, .action = FAIL_WITH(EPERM)},
#endif
    };
    filter_add(f, rules, COUNT(rules));
}

void refuse_executable_memory_files(filter *f)
{
    /* ENOSYS makes libraries use a file in /tmp or /dev/shm. */
    static const filter_rule rule = {
        SYS_memfd_create, FAIL_WITH(ENOSYS), {HAS_NONE(LOW(1), MFD_NOEXEC_SEAL)}};
    filter_add(f, &rule, 1);
}

void refuse_unix_sockets(filter *f)
{
    const uint32_t type = ~(uint32_t)(SOCK_CLOEXEC | SOCK_NONBLOCK);
    const filter_rule rules[] = {
        {SYS_socket, FAIL_WITH(EACCES), {IS(LOW(0), AF_UNIX)}},
        {SYS_socketpair,
         FAIL_WITH(EACCES),
         {{TEST_UNEQUAL, LOW(1), type, SOCK_STREAM}, {TEST_UNEQUAL, LOW(1), type, SOCK_SEQPACKET}}},
    };
    filter_add(f, rules, COUNT(rules));
}

void refuse_shared_memory_above(filter *f, uint64_t size)
{
    const filter_test shared = HAS_ALL(LOW(3), MAP_SHARED | MAP_ANONYMOUS);
    const uint32_t high = size >> 32, low = (uint32_t)size;
    const filter_rule rules[] = {
        {SYS_mmap, FAIL_WITH(ENOMEM), {shared, IS_ABOVE(HIGH(1), high)}},
        {SYS_mmap, FAIL_WITH(ENOMEM), {shared, IS(HIGH(1), high), IS_ABOVE(LOW(1), low)}},
        /* These outlive the process that fills them. */
        {.call = SYS_shmget, .action = FAIL_WITH(ENOSYS)},
        {.call = SYS_msgget, .action = FAIL_WITH(ENOSYS)},
    };
    filter_add(f, rules, COUNT(rules));
}
