#include "guest/restrict.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/restrict_calls.h"
#include "guest/restrict_landlock.h"
#include "guest/restrict_loader.h"
#include "wire/fields.h"

typedef struct {
    int resource;
    struct rlimit value;
} child_limit;

/* What binds the code but would hinder the guest, worked out ahead of the first fork. */
static struct {
    child_limit limits[4];
    size_t limit_count;
    filter calls;
} children;

static rlim_t least(rlim_t a, rlim_t b)
{
    return a < b ? a : b;
}

/* A limit that this process is under already stays, where it is the lower one. */
static struct rlimit lowered(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit now;
    getrlimit(resource, &now);
    return (struct rlimit){least(soft, now.rlim_max), least(hard, now.rlim_max)};
}

static void limit_children(int resource, rlim_t soft, rlim_t hard)
{
    children.limits[children.limit_count++] =
        (child_limit){resource, lowered(resource, soft, hard)};
}

/* The kernel exempts the host's root from RLIMIT_NPROC, under whatever name a user namespace gives
 * it, so the only way to know is to try. */
static bool limit_processes(rlim_t most)
{
    struct rlimit wanted = lowered(RLIMIT_NPROC, most, most), none = {0, wanted.rlim_max};
    if (setrlimit(RLIMIT_NPROC, &none) < 0)
        return false;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    bool holds = child < 0 && errno == EAGAIN;
    if (child > 0)
        waitpid(child, NULL, 0);
    return setrlimit(RLIMIT_NPROC, &wanted) == 0 && holds;
}

void restrict_processes(uint64_t most, buffer *facts)
{
    fields_put_number(facts, "rlimit_pids", most && limit_processes(most) ? most : 0);
}

/* RLIMIT_AS would count address space that is only reserved, of which Node, Java and Go take
 * gigabytes as they start. */
static void limit_memory(filter *calls, rlim_t size)
{
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    limit_children(RLIMIT_DATA, size, size);
    limit_children(RLIMIT_STACK, least(stack.rlim_cur, least(size, 8 * MIB)), size);
    refuse_shared_memory_above(calls, size);
}

static void stand_in_for_cgroup(filter *calls, bytes hello, buffer *facts)
{
    uint64_t memory = fields_number(hello, "memory"), pids = fields_number(hello, "pids"),
             seconds = fields_number(hello, "cpu_seconds");
    if (memory)
        limit_memory(calls, memory);
    /* SIGXCPU, which names the cause, comes a second before SIGKILL. */
    if (seconds)
        limit_children(RLIMIT_CPU, seconds, seconds + 1);
    fields_put_number(facts, "rlimit_memory", memory);
    fields_put_number(facts, "rlimit_cpu_seconds", seconds);
    restrict_processes(pids, facts);
}

static void set_limits(filter *calls, bytes hello, buffer *facts)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    uint64_t file_size = fields_number(hello, "file_size");
    if (file_size)
        limit_children(RLIMIT_FSIZE, file_size, file_size);
    fields_put_number(facts, "rlimit_file_size", file_size);
    if (fields_number(hello, "rlimits"))
        stand_in_for_cgroup(calls, hello, facts);
}

static bool restrict_programs(filter *calls, bytes hello, bool own_sockets_only, error *err)
{
    scoped(strlist) names = {0}, env = {0};
    fields_list(&names, hello, "program");
    fields_list(&env, hello, "env");
    const char *search = strlist_get(&env, "PATH");
    scoped(program_set) programs = {0};
    program_set_find(&programs, &names, search ? search : "");

    pid_t guard = 0;
    if (!landlock_confine(&programs, own_sockets_only, err) ||
        !loader_guard_start(&guard, &programs.loaders, err))
        return false;
    refuse_limiting(calls, guard);
    refuse_executable_memory_files(&children.calls);
    return true;
}

/* A Unix socket in a host folder can be connected to even on a read-only mount. */
static bool restrict_paths(filter *calls, bytes hello, buffer *facts, error *err)
{
    bool host_folders = fields_number(hello, "host_folders");
    bool own_sockets_only = host_folders && landlock_covers_sockets();
    if (host_folders && !own_sockets_only)
        refuse_unix_sockets(calls);

    if (!fields_number(hello, "restricted"))
        return !own_sockets_only || landlock_confine(NULL, true, err);
    if (!restrict_programs(calls, hello, own_sockets_only, err))
        return false;
    fields_put_number(facts, "landlock", 1);
    return true;
}

bool restrict_guest(bytes hello, bool on_gvisor, buffer *facts, error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return fail_errno(err, ERROR_CONFINEMENT, "cannot give up gaining privileges");

    filter calls = {0};
    refuse_dangerous_calls(&calls);
    refuse_limiting(&calls, getpid());
    if (on_gvisor)
        close_gvisor_gaps(&children.calls);
    if (!restrict_paths(&calls, hello, facts, err))
        return false;
    set_limits(&calls, hello, facts);
    if (fields_number(hello, "no_children")) {
        refuse_new_processes(&children.calls);
        fields_put_number(facts, "no_children", 1);
    }
    return filter_install(&calls, 0) == 0 ||
           fail_errno(err, ERROR_CONFINEMENT,
                      "ctrun needs seccomp filters, and cannot install one");
}

bool restrict_child(void)
{
    for (size_t i = 0; i < children.limit_count; i++)
        if (setrlimit(children.limits[i].resource, &children.limits[i].value) < 0)
            return false;
    return filter_install(&children.calls, 0) == 0;
}
