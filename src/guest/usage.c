#include "guest/usage.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "wire/fields.h"

enum { SAMPLE_INTERVAL_MS = 20, LONGEST_INTERVAL_MS = 250 };

static uint64_t microseconds(struct timeval span)
{
    return (uint64_t)span.tv_sec * 1000000 + (uint64_t)span.tv_usec;
}

static uint64_t own_cpu_us(const child *c)
{
    if (c->exited)
        return microseconds(c->usage.ru_utime) + microseconds(c->usage.ru_stime);
    clockid_t clock;
    struct timespec spent;
    if (clock_getcpuclockid(c->pid, &clock) != 0 || clock_gettime(clock, &spent) < 0)
        return 0;
    return (uint64_t)spent.tv_sec * 1000000 + (uint64_t)spent.tv_nsec / 1000;
}

static uint64_t status_number(const child *c, const char *label)
{
    autofree char *path = xformat("/proc/%d/status", c->pid);
    uint64_t number = kernel_number_at(path, label, 10);
    return number == KERNEL_UNKNOWN ? 0 : number;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now != KERNEL_UNKNOWN && now > before ? now - before : 0;
}

static uint64_t oom_kills(const guest *g)
{
    return growth(cgroup_read(&g->cgroup, CGROUP_OOM_KILLS), 0) + g->warden.kills;
}

/* Without a cgroup, only the threads of the call's own process are counted one by one. */
static uint64_t count_pids(const guest *g, const child *c)
{
    uint64_t count = cgroup_read(&g->cgroup, CGROUP_PIDS);
    if (count != KERNEL_UNKNOWN)
        return count;
    count = c ? growth(status_number(c, "Threads:"), 1) : 0;
    scoped(strlist) names = {0};
    folder_list(&names, AT_FDCWD, "/proc");
    strlist_each (name, &names)
        count += isdigit((unsigned char)*name) != 0;
    return count;
}

void usage_start(usage *u, const guest *g, const child *waiting)
{
    u->started_us = clock_us();
    u->next_sample = u->started_us / 1000 + SAMPLE_INTERVAL_MS / 2;
    u->cgroup_cpu_us = cgroup_read(&g->cgroup, CGROUP_CPU_US);
    u->own_cpu_us = waiting ? own_cpu_us(waiting) : 0;
    u->oom_kills = oom_kills(g);
    u->other_pids = count_pids(g, NULL) - (waiting != NULL);
    u->pids_peak = cgroup_read(&g->cgroup, CGROUP_PIDS_PEAK);
    u->peak_threads = 1;
}

void usage_advance(usage *u, guest *g, const child *c)
{
    if (!poller_due(&g->poller, u->next_sample))
        return;
    /* Each system call is dear under gVisor, so there a long run is sampled less often. */
    uint64_t age_ms = g->on_gvisor ? (clock_us() - u->started_us) / 1000 : 0;
    u->next_sample = g->poller.now + SAMPLE_INTERVAL_MS + MIN(age_ms / 4, LONGEST_INTERVAL_MS);
    u->peak_threads = MAX(u->peak_threads, growth(count_pids(g, c), u->other_pids));
}

static uint64_t peak_memory(const usage *u, const guest *g, const child *c)
{
    uint64_t peak = u->first ? cgroup_read(&g->cgroup, CGROUP_MEMORY_PEAK) : KERNEL_UNKNOWN;
    if (peak != KERNEL_UNKNOWN)
        return peak;
    uint64_t own = KIB * (c->exited ? (uint64_t)c->usage.ru_maxrss : status_number(c, "VmHWM:"));
    return MAX(own, u->first ? g->warden.peak : 0);
}

void usage_report(buffer *out, const usage *u, const guest *g, const child *c)
{
    fields_put_number(out, "duration_us", clock_us() - u->started_us);
    fields_put_number(out, "cpu_us",
                      u->alone && u->cgroup_cpu_us != KERNEL_UNKNOWN
                          ? growth(cgroup_read(&g->cgroup, CGROUP_CPU_US), u->cgroup_cpu_us)
                          : growth(own_cpu_us(c), u->own_cpu_us));
    fields_put_number(out, "peak_memory", peak_memory(u, g, c));
    fields_put_number(out, "oom_kills", growth(oom_kills(g), u->oom_kills));

    /* The kernel's peak catches what samples miss, but only once it has passed its old value. */
    uint64_t pids_peak = cgroup_read(&g->cgroup, CGROUP_PIDS_PEAK);
    uint64_t threads = growth(pids_peak, u->pids_peak) ? growth(pids_peak, u->other_pids) : 0;
    fields_put_number(out, "peak_threads", MAX(u->peak_threads, threads));
}
