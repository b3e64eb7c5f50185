#include "guest/warden.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>

#include "base/file.h"
#include "base/resources.h"
#include "guest/facts.h"
#include "guest/kernel_file.h"

enum { CALL_INTERVAL_MS = 20, BACKGROUND_INTERVAL_MS = 200 };

/* What the kernel spends on a file's inode and name. */
#define FILE_COST KIB
/* More than gVisor can hand out. */
#define FASTEST_GROWTH_PER_MS (4 * MIB)

/* Where /proc has a process's figures, each in KiB. */
typedef struct {
    const char *file, *own, *swapped, *shared;
} gauge;

/* The first counts a page once for each process that has it. The second divides it between them,
 * but has to walk their page tables. */
static const gauge rough = {"status", "RssAnon:", "VmSwap:", "RssShmem:"};
static const gauge exact = {"smaps_rollup", "Pss_Anon:", "SwapPss:", "Pss_Shmem:"};
/* gVisor has only the first of these. */
static const gauge resident = {"status", "VmRSS:", "VmSwap:", "RssShmem:"};

typedef struct {
    uint64_t own, shared;
} holding;

typedef struct {
    pid_t pid;
    uint64_t size;
} process;

typedef struct {
    process *processes;
    size_t count;
    uint64_t total;
} census;

static uint64_t figure(int fd, const char *label)
{
    uint64_t number = kernel_number(fd, label, 10);
    return number == KERNEL_UNKNOWN ? 0 : number * KIB;
}

/* A process that is not dumpable shows only the rough figures. */
static holding held_by(pid_t pid, const gauge *g)
{
    autofree char *path = xformat("/proc/%d/%s", pid, g->file);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    holding h = {figure(fd, g->own) + figure(fd, g->swapped), figure(fd, g->shared)};
    return h.own == 0 && g == &exact ? held_by(pid, &rough) : h;
}

static holding held_in_files(void)
{
    holding h = {0};
    struct statvfs system;
    for (const capped_folder *folder = capped_folders; folder->path; folder++) {
        if (statvfs(folder->path, &system) == 0) {
            h.own += (system.f_files - system.f_ffree) * FILE_COST;
            h.shared += (system.f_blocks - system.f_bfree) * system.f_frsize;
        }
    }
    return h;
}

static void take_census(census *out, const gauge *g)
{
    scoped(strlist) names = {0};
    folder_list(&names, AT_FDCWD, "/proc");
    out->processes = xreallocarray(out->processes, names.count + 1, sizeof *out->processes);
    out->count = 0;

    holding files = held_in_files(), all = {0};
    strlist_each (name, &names) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        if (pid <= 1)
            continue;
        holding h = held_by(pid, g);
        all.own += h.own;
        all.shared += h.shared;
        out->processes[out->count++] = (process){pid, h.own + h.shared};
    }
    /* Shared pages may be those of a mapped file, and must not count twice. */
    out->total = all.own + files.own + MAX(all.shared, files.shared);
}

static int larger_first(const void *a, const void *b)
{
    uint64_t first = ((const process *)a)->size, second = ((const process *)b)->size;
    return (first < second) - (first > second);
}

static void measure(census *out, const warden *w)
{
    take_census(out, &rough);
    if (out->total > w->memory)
        take_census(out, &exact);
}

/* gVisor's machine is the sandbox, so one call gives the total. That lags when memory is freed,
 * and a census counts shared pages many times, so the lesser is the nearer. */
static void measure_on_gvisor(census *out, warden *w)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    uint64_t used = (uint64_t)(machine.totalram - machine.freeram) * machine.mem_unit;
    w->peak = MAX(w->peak, MIN(used, w->memory));
    w->safe_ms = (w->memory - MIN(used, w->memory)) / FASTEST_GROWTH_PER_MS;
    if (used <= w->memory)
        return;
    take_census(out, &resident);
    out->total = MIN(out->total, used);
}

static void make_round(warden *w)
{
    census c = {0};
    if (w->on_gvisor)
        measure_on_gvisor(&c, w);
    else
        measure(&c, w);

    if (c.count > 0)
        qsort(c.processes, c.count, sizeof *c.processes, larger_first);
    for (size_t i = 0; i < c.count && c.total > w->memory && c.processes[i].size > 0; i++) {
        /* One that is slow to die is still there in the next round. */
        w->kills += kill(c.processes[i].pid, SIGKILL) == 0 && c.processes[i].pid != w->victim;
        w->victim = c.processes[i].pid;
        c.total -= MIN(c.total, c.processes[i].size);
    }
    free(c.processes);
}

void warden_advance(warden *w, poller *p, bool in_call, bool in_session)
{
    if (w->memory == 0 || !(in_call || in_session)) {
        w->last_round = 0;
        return;
    }
    if (w->last_round == 0)
        w->last_round = p->now;
    /* Under gVisor, what a slow round misses costs the whole sandbox. */
    uint64_t interval = w->on_gvisor ? MAX(w->safe_ms, CALL_INTERVAL_MS)
                        : in_call    ? CALL_INTERVAL_MS
                                     : BACKGROUND_INTERVAL_MS;
    if (!poller_due(p, w->last_round + interval))
        return;
    w->last_round = p->now;
    make_round(w);
}
