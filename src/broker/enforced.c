#include "broker/enforced.h"

#include "base/file.h"
#include "wire/fields.h"

/* The kernel rounds sizes to its pages. */
#define ROUNDING (64 * KIB)

static bool refuse(error *err, const sandbox_spec *spec, const char *what)
{
    return fail(err, ERROR_CONFINEMENT,
                "refusing to run: the %s sandbox does not enforce %s; `ctrun doctor` may tell why",
                spec->backend->name, what);
}

static bool check_limits(cJSON *out, const sandbox_spec *spec, bytes facts, bool vouched,
                         error *err)
{
    const resource_limits *asked = &spec->confinement.limits;
    bool cgroup = spec->backend->has_cgroups;
    bool cgroup_pids = cgroup && !vouched && !spec->backend->pids_by_rlimit;
    const char *memory_fact = vouched ? "warden_memory" : cgroup ? "memory" : "rlimit_memory";
    const struct {
        const char *key, *fact, *name;
        uint64_t wanted, slack;
        bool vouched, required;
    } limits[] = {
        {"memory", memory_fact, "the memory cap", asked->memory, ROUNDING, false, true},
        {"cpus", "millicpus", "the CPU cap", asked->millicpus, 0, vouched, cgroup},
        {"pids", cgroup_pids ? "pids" : "rlimit_pids", "the pids cap", asked->pids, 0, false,
         cgroup},
        {"disk", "disk", "the disk cap on /work", asked->disk, ROUNDING, false, true},
        {"tmp", "tmp", "the size cap on /tmp", asked->tmp, ROUNDING, false, true},
        {"shm", "shm", "the size cap on /dev/shm", asked->shm, ROUNDING, false, true},
        {"file_size", "rlimit_file_size", "the file size cap", asked->file_size, 0, false, true},
    };
    for (size_t i = 0; i < COUNT(limits); i++) {
        uint64_t found =
            limits[i].vouched ? limits[i].wanted : fields_number(facts, limits[i].fact);
        bool holds = found > 0 && found <= limits[i].wanted + limits[i].slack;
        if (!holds && limits[i].required)
            return refuse(err, spec, limits[i].name);
        double value = (double)found / (text_equal(limits[i].key, "cpus") ? 1000 : 1);
        json_set(out, limits[i].key, holds ? cJSON_CreateNumber(value) : cJSON_CreateNull());
    }

    uint64_t cpu_seconds = fields_number(facts, "rlimit_cpu_seconds");
    json_set(out, "cpu_seconds",
             cpu_seconds ? cJSON_CreateNumber((double)cpu_seconds) : cJSON_CreateNull());
    json_set_text(out, "limits_by", vouched ? "gvisor" : cgroup ? "cgroup" : "rlimit");
    return !cgroup || vouched || fields_number(facts, "no_swap") ||
           refuse(err, spec, "the memory cap on swap");
}

static bool check_protections(cJSON *out, const sandbox_spec *spec, bytes facts, error *err)
{
    /* `asked` is the field of HELLO that calls for it; NULL where every sandbox has it. */
    static const struct {
        const char *key, *fact, *asked, *name;
    } protections[] = {
        {"non_root", "uid", NULL, "a non-root user"},
        {"no_capabilities", "no_capabilities", NULL, "the dropping of all capabilities"},
        {"no_new_privileges", "no_new_privileges", NULL, "no-new-privileges"},
        {"seccomp", "seccomp", NULL, "seccomp"},
        {"guest_shielded", "shielded", NULL, "the wall between the code and ctrun's guest"},
        {"commands", "landlock", "restricted", "commands.allow, which needs Landlock"},
        {"no_children", "no_children", "no_children", "the ban on child processes"},
    };
    for (size_t i = 0; i < COUNT(protections); i++) {
        const char *asked = protections[i].asked;
        bool wanted = !asked || fields_number(buffer_bytes(&spec->hello), asked);
        if (wanted && !fields_number(facts, protections[i].fact))
            return refuse(err, spec, protections[i].name);
        json_set_bool(out, protections[i].key, wanted);
    }
    return true;
}

static bool may_be_writable(const char *mount, const confinement *c)
{
    strlist_each (folder, &c->write)
        if (path_beneath(mount, folder))
            return true;
    return text_equal(mount, SANDBOX_WORK) || text_equal(mount, "/tmp");
}

static bool check_openings(cJSON *out, const sandbox_spec *spec, bytes facts, error *err)
{
    scoped(strlist) writable = {0};
    fields_list(&writable, facts, "writable");
    strlist_each (mount, &writable) {
        if (!may_be_writable(mount, &spec->confinement)) {
            autofree char *what = xformat("a read-only root (%.200s is writable)", mount);
            return refuse(err, spec, what);
        }
    }
    json_set_bool(out, "read_only_root", true);

    const char *interface = fields_text(facts, "interface");
    if (interface) {
        autofree char *what = xformat("network isolation (%.20s is up)", interface);
        return refuse(err, spec, what);
    }
    json_set_text(out, "network", "none");
    return true;
}

/* A guest is safe under gVisor only where its back end has prepared for that, and a profile that
 * asks for gVisor must not get another kernel. */
static bool check_kernel(const sandbox_spec *spec, bytes facts, bool vouched, error *err)
{
    bool found = fields_number(facts, "gvisor");
    if (found == vouched)
        return true;
    return fail(err, ERROR_CONFINEMENT, "refusing to run: the %s sandbox %s", spec->backend->name,
                found ? "is under gVisor, which needs Docker, a runtime whose program is named "
                        "runsc, and the engine's word for the caps on memory, swap, CPU and pids"
                      : "is not under gVisor, though the engine calls its runtime runsc");
}

cJSON *enforced_check(const sandbox_spec *spec, bytes facts, bool limits_vouched, error *err)
{
    owned(cJSON) *out = cJSON_CreateObject();
    json_set_text(out, "backend", spec->backend->name);
    json_set_text(out, "image", spec->confinement.image);
    json_set_text(out, "image_id", spec->confinement.image_id);
    json_set_text(out, "runtime", spec->confinement.runtime);
    bool holds = check_kernel(spec, facts, limits_vouched, err) &&
                 check_openings(out, spec, facts, err) &&
                 check_protections(out, spec, facts, err) &&
                 check_limits(out, spec, facts, limits_vouched, err);
    return holds ? take(out) : NULL;
}
