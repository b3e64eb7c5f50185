#include "egress/proxy/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "egress/proxy/trust.h"
#include "egress/rules.h"

/* Names that an architecture lacks are skipped. */
static const char *const free_calls[] = {
    "read",           "readv",        "pread64",
    "write",          "writev",       "close",
    "lseek",          "fstat",        "newfstatat",
    "statx",          "poll",         "ppoll",
    "pipe2",          "eventfd2",     "connect",
    "shutdown",       "getsockname",  "getpeername",
    "getsockopt",     "setsockopt",   "recvfrom",
    "recvmsg",        "brk",          "mmap",
    "mremap",         "munmap",       "mprotect",
    "madvise",        "futex",        "getrandom",
    "getpid",         "gettid",       "getuid",
    "geteuid",        "getgid",       "getegid",
    "uname",          "sysinfo",      "clock_gettime",
    "gettimeofday",   "rt_sigaction", "rt_sigreturn",
    "rt_sigprocmask", "sigaltstack",  "restart_syscall",
    "exit",           "exit_group",
};

/* A call is allowed if, for one of its rows, the argument's bits under `mask` equal `value`. */
typedef struct {
    int call;
    unsigned argument;
    uint32_t mask, value;
} argument_rule;

#define ALL_BITS UINT32_MAX

static const argument_rule argument_rules[] = {
    {SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY},
    {SCMP_SYS(open), 1, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY},
    /* Other commands of these two can aim signals at any process, or type on a terminal. */
    {SCMP_SYS(fcntl), 1, ALL_BITS, F_GETFL},
    {SCMP_SYS(fcntl), 1, ALL_BITS, F_SETFL},
    {SCMP_SYS(fcntl), 1, ALL_BITS, F_GETFD},
    {SCMP_SYS(fcntl), 1, ALL_BITS, F_SETFD},
    {SCMP_SYS(ioctl), 1, ALL_BITS, FIONREAD},
    /* Fast Open connects without asking Landlock. */
    {SCMP_SYS(sendto), 3, MSG_FASTOPEN, 0},
    {SCMP_SYS(sendmsg), 2, MSG_FASTOPEN, 0},
    {SCMP_SYS(sendmmsg), 3, MSG_FASTOPEN, 0},
};

static const struct {
    int type, protocol;
} socket_kinds[] = {
    {SOCK_STREAM, 0}, {SOCK_STREAM, IPPROTO_TCP}, {SOCK_DGRAM, 0}, {SOCK_DGRAM, IPPROTO_UDP}};

/* What the resolver, its plug-ins and OpenSSL read. */
static const char *const system_paths[] = {
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/resolv.conf",
    "/etc/ld.so.cache",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/ca-trust",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share",
    "/usr/local/share/ca-certificates",
};

static const struct {
    int resource;
    rlim_t most;
} limits[] = {
    {RLIMIT_CORE, 0},         {RLIMIT_FSIZE, 0}, {RLIMIT_NPROC, 0}, {RLIMIT_NOFILE, 64},
#ifndef __SANITIZE_ADDRESS__ /* which maps terabytes */
    {RLIMIT_DATA, 128 * MIB},
#endif
};

/* Landlock's rules for ports came with its version 4, after the headers of Debian 12. */
enum { LANDLOCK_WITH_PORTS = 4, RULE_PORT = 2, ACCESS_BIND = 1, ACCESS_CONNECT = 2, DNS_PORT = 53 };
#define ACCESS_ALL_FILES ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)

typedef struct {
    uint64_t files, network;
} ruleset_attributes;

typedef struct {
    uint64_t access, port;
} port_attributes;

static bool allow_sockets(scmp_filter_ctx filter, int family)
{
    uint32_t type_bits = ~(uint32_t)(SOCK_NONBLOCK | SOCK_CLOEXEC);
    for (size_t i = 0; i < COUNT(socket_kinds); i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 3,
                             SCMP_A0(SCMP_CMP_EQ, family, 0),
                             SCMP_A1(SCMP_CMP_MASKED_EQ, type_bits, socket_kinds[i].type),
                             SCMP_A2(SCMP_CMP_EQ, socket_kinds[i].protocol, 0)) != 0)
            return false;
    return true;
}

static bool allow_calls(scmp_filter_ctx filter)
{
    for (size_t i = 0; i < COUNT(free_calls); i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(free_calls[i]),
                             0) != 0)
            return false;
    for (const argument_rule *r = argument_rules; r < argument_rules + COUNT(argument_rules); r++)
        if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, r->call, 1,
                             SCMP_CMP(r->argument, SCMP_CMP_MASKED_EQ, r->mask, r->value)) != 0)
            return false;
    return allow_sockets(filter, AF_INET) && allow_sockets(filter, AF_INET6);
}

bool confine_prepare(buffer *out, error *err)
{
    autoclose int file = memfd_create("filter", MFD_CLOEXEC);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool built = filter && allow_calls(filter) && seccomp_export_bpf(filter, file) == 0 &&
                 lseek(file, 0, SEEK_SET) == 0;
    seccomp_release(filter);
    if (!built)
        return fail(err, ERROR_CONFINEMENT, "cannot build the proxy's seccomp filter");
    return file_read_fd(out, file, "the seccomp filter", MIB, err);
}

bool confine_lifetime(pid_t server, int lifeline, error *err)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || fcntl(lifeline, F_SETOWN, getpid()) != 0 ||
        fcntl(lifeline, F_SETSIG, SIGKILL) != 0 || fcntl(lifeline, F_SETFL, O_ASYNC) != 0)
        return fail_errno(err, ERROR_CONFINEMENT, "cannot tie the proxy to the broker");
    if (getppid() != server || poll(&(struct pollfd){.fd = lifeline}, 1, 0) != 0)
        return fail(err, ERROR_CANCELLED, "the broker has gone");
    return true;
}

/* A rule that cannot be added, as for a path that this system lacks, only leaves less allowed. */
static void allow_reading(int ruleset, const char *path)
{
    autoclose int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
    struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE, fd};
    if (fd >= 0)
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static void allow_port(int ruleset, uint16_t port)
{
    syscall(SYS_landlock_add_rule, ruleset, RULE_PORT, &(port_attributes){ACCESS_CONNECT, port}, 0);
}

/* This keeps out an engine that listens on TCP. */
static void allow_listed_ports(int ruleset, const proxy *p)
{
    allow_port(ruleset, DNS_PORT);
    strlist_each (rule, &p->allow) {
        uint16_t port = rule_port(rule);
        allow_port(ruleset, port ? port : HTTP_PORT);
        allow_port(ruleset, port ? port : HTTPS_PORT);
    }
    http_url url;
    for (size_t i = 0; i < p->route_count; i++)
        if (url_parse(&url, p->routes[i].url))
            allow_port(ruleset, url.server.port);
}

static bool apply_landlock(const proxy *p)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return true;
    bool with_ports = version >= LANDLOCK_WITH_PORTS;
    ruleset_attributes handled = {ACCESS_ALL_FILES, with_ports ? ACCESS_BIND | ACCESS_CONNECT : 0};
    autoclose int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return false;

    for (size_t i = 0; i < COUNT(system_paths); i++)
        allow_reading(ruleset, system_paths[i]);
    trust_store store = trust_locate();
    allow_reading(ruleset, store.file);
    allow_reading(ruleset, store.folder);
    if (with_ports)
        allow_listed_ports(ruleset, p);
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

static bool apply_limits(void)
{
    for (size_t i = 0; i < COUNT(limits); i++) {
        struct rlimit limit;
        getrlimit(limits[i].resource, &limit);
        if (limits[i].most < limit.rlim_max)
            limit.rlim_max = limits[i].most;
        limit.rlim_cur = limit.rlim_max;
        if (setrlimit(limits[i].resource, &limit) != 0)
            return false;
    }
    return true;
}

/* A broker that runs as root passes its capabilities on. */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct self = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &self, none) == 0;
}

bool confine_worker(const buffer *filter, const proxy *p, error *err)
{
    struct sock_fprog program = {.len = filter->size / sizeof(struct sock_filter),
                                 .filter = (struct sock_filter *)filter->data};
    return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
            apply_landlock(p) && apply_limits() && drop_capabilities() &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) ||
           fail_errno(err, ERROR_CONFINEMENT, "cannot confine the proxy");
}
