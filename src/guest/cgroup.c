#include "guest/cgroup.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define ROOT "/sys/fs/cgroup"

static const struct {
    const char *file, *label;
} sources[CGROUP_READINGS][2] = {
    [CGROUP_MEMORY_LIMIT] = {{"memory/memory.limit_in_bytes", ""}, {"memory.max", ""}},
    [CGROUP_SWAP_LIMIT] = {{"memory/memory.memsw.limit_in_bytes", ""}, {"memory.swap.max", ""}},
    [CGROUP_MILLICPUS] = {{"cpu/cpu.cfs_quota_us", ""}, {"cpu.max", ""}},
    [CGROUP_PIDS_LIMIT] = {{"pids/pids.max", ""}, {"pids.max", ""}},
    [CGROUP_MEMORY_PEAK] = {{"memory/memory.max_usage_in_bytes", ""}, {"memory.peak", ""}},
    [CGROUP_OOM_KILLS] = {{"memory/memory.oom_control", "oom_kill "},
                          {"memory.events", "oom_kill "}},
    [CGROUP_CPU_US] = {{"cpuacct/cpuacct.usage", ""}, {"cpu.stat", "usage_usec "}},
    [CGROUP_PIDS] = {{"pids/pids.current", ""}, {"pids.current", ""}},
    [CGROUP_PIDS_PEAK] = {{"pids/pids.peak", ""}, {"pids.peak", ""}},
};

/* Under v1 the engine mounts the sandbox's own folders at the root. Under v2 it mounts the whole
 * hierarchy of its cgroup namespace, which may be the host's. */
static char *v2_folder(void)
{
    scoped(buffer) text = {0};
    error ignored;
    buffer_append_text(&text, "\n");
    file_read(&text, "/proc/self/cgroup", 64 * KIB, &ignored);
    const char *line = strstr(text.data, "\n0::"), *path = line ? line + 4 : "";
    return xformat(ROOT "%.*s", (int)strcspn(path, "\n"), path);
}

void cgroup_open(cgroup *out)
{
    bool v2 = access(ROOT "/cgroup.controllers", F_OK) == 0;
    autofree char *path = v2 ? v2_folder() : xstrdup(ROOT);
    autoclose int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    out->version = v2 ? CGROUP_V2 : CGROUP_V1;
    for (size_t i = 0; i < CGROUP_READINGS; i++)
        out->files[i] = openat(folder, sources[i][v2].file, O_RDONLY | O_CLOEXEC);
    out->cpu_period = v2 ? -1 : openat(folder, "cpu/cpu.cfs_period_us", O_RDONLY | O_CLOEXEC);
}

static uint64_t millicpus(const cgroup *c, uint64_t quota)
{
    /* cpu.max is "QUOTA PERIOD". */
    autofree char *label = xformat("%llu ", (unsigned long long)quota);
    uint64_t period = c->version == CGROUP_V2 ? kernel_number(c->files[CGROUP_MILLICPUS], label, 10)
                                              : kernel_number(c->cpu_period, "", 10);
    return period == 0 || period == KERNEL_UNKNOWN ? KERNEL_UNKNOWN : quota * 1000 / period;
}

uint64_t cgroup_read(const cgroup *c, cgroup_reading reading)
{
    if (c->version == CGROUP_NONE)
        return KERNEL_UNKNOWN;
    bool v2 = c->version == CGROUP_V2;
    uint64_t number = kernel_number(c->files[reading], sources[reading][v2].label, 10);
    /* v1 writes "no limit" as a number near 2^63. */
    if (number >= 1ULL << 62)
        return KERNEL_UNKNOWN;

    if (reading == CGROUP_MILLICPUS)
        return millicpus(c, number);
    if (!v2 && reading == CGROUP_CPU_US)
        return number / 1000;
    if (!v2 && reading == CGROUP_SWAP_LIMIT)
        return number - kernel_number(c->files[CGROUP_MEMORY_LIMIT], "", 10);
    return number;
}
