#include "guest/facts.h"

#include <ifaddrs.h>
#include <linux/magic.h>
#include <mntent.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "guest/gvisor.h"
#include "wire/fields.h"

static void put_known(buffer *out, const char *name, uint64_t value)
{
    if (value != KERNEL_UNKNOWN)
        fields_put_number(out, name, value);
}

static void gather_limits(buffer *out, const cgroup *c)
{
    put_known(out, "memory", cgroup_read(c, CGROUP_MEMORY_LIMIT));
    put_known(out, "millicpus", cgroup_read(c, CGROUP_MILLICPUS));
    put_known(out, "pids", cgroup_read(c, CGROUP_PIDS_LIMIT));

    struct sysinfo machine;
    bool has_none = sysinfo(&machine) == 0 && machine.totalswap == 0;
    fields_put_number(out, "no_swap", has_none || cgroup_read(c, CGROUP_SWAP_LIMIT) == 0);
}

static void gather_privileges(buffer *out)
{
    const char *status = "/proc/self/status";
    fields_put_number(out, "uid", geteuid());
    fields_put_number(out, "no_capabilities",
                      kernel_number_at(status, "CapPrm:", 16) == 0 &&
                          kernel_number_at(status, "CapBnd:", 16) == 0);
    fields_put_number(out, "no_new_privileges", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1);
}

static bool is_the_kernels(const char *path)
{
    return path_beneath(path, "/dev") || path_beneath(path, "/proc") || path_beneath(path, "/sys");
}

const capped_folder capped_folders[] = {
    {"disk", SANDBOX_WORK}, {"tmp", "/tmp"}, {"shm", "/dev/shm"}, {0}};

static void gather_mounts(buffer *out)
{
    struct statvfs system;
    for (const capped_folder *folder = capped_folders; folder->path; folder++)
        if (statvfs(folder->path, &system) == 0)
            fields_put_number(out, folder->limit, (uint64_t)system.f_blocks * system.f_frsize);

    struct statfs root;
    fields_put_number(out, "own_cache", statfs("/", &root) == 0 && root.f_type == FUSE_SUPER_MAGIC);

    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts) {
        fields_put_text(out, "writable", "(unknown)");
        return;
    }
    /* A mount may lie under another, so the path itself is asked too. */
    for (const struct mntent *m; (m = getmntent(mounts));)
        if (!is_the_kernels(m->mnt_dir) && !hasmntopt(m, MNTOPT_RO) &&
            statvfs(m->mnt_dir, &system) == 0 && !(system.f_flag & ST_RDONLY))
            fields_put_text(out, "writable", m->mnt_dir);
    endmntent(mounts);
}

static void gather_interfaces(buffer *out)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0) {
        fields_put_text(out, "interface", "(unknown)");
        return;
    }
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        if ((one->ifa_flags & IFF_UP) && !(one->ifa_flags & IFF_LOOPBACK))
            fields_put_text(out, "interface", one->ifa_name);
    freeifaddrs(all);
}

/* A kernel that shows everyone the descriptors of a process that is not dumpable is not Linux, and
 * cannot be relied on to protect its init either. */
static bool is_shielded(const guest *g)
{
    if (g->on_gvisor)
        return gvisor_streams_are_private();
    struct stat descriptors;
    return stat("/proc/self/fd", &descriptors) == 0 && !(descriptors.st_mode & (S_IRWXG | S_IRWXO));
}

void facts_gather(buffer *out, const guest *g)
{
    fields_put_number(out, "gvisor", gvisor_is_kernel());
    fields_put_number(out, "shielded", is_shielded(g));
    fields_put_number(out, "warden_memory", g->warden.memory);
    gather_limits(out, &g->cgroup);
    gather_privileges(out);
    gather_mounts(out);
    gather_interfaces(out);
}
