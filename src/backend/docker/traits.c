#include "backend/docker/traits.h"

#include <string.h>

#include "base/text.h"

const engine_cap engine_caps[] = {
    {"memory", "Memory", "MemoryLimit"},
    {"swap", "MemorySwap", "SwapLimit"},
    {"CPU", "NanoCpus", "CpuCfsQuota"},
    {"pids", "PidsLimit", "PidsLimit"},
    {0},
};

static void read_security_options(engine_traits *t)
{
    static const char *const stock[] = {"=default", "=builtin", "=unconfined"};
    scoped(strlist) options = {0};
    json_strings(&options, t->info, "SecurityOptions");
    t->is_rootless = strlist_has(&options, "name=rootless");
    strlist_each (option, &options) {
        if (!text_starts_with(option, "name=seccomp"))
            continue;
        t->seccomp = SECCOMP_CUSTOM;
        for (size_t i = 0; i < COUNT(stock); i++)
            if (text_ends_with(option, stock[i]))
                t->seccomp = SECCOMP_STOCK;
    }
}

bool engine_traits_read(engine_traits *out, engine *e, error *err)
{
    if (!engine_find(&out->contact, e, err) || !(out->info = engine_info(e, err)))
        return false;
    out->cpus = json_count(out->info, "NCPU");
    read_security_options(out);
    return true;
}

void engine_traits_free(engine_traits *t)
{
    cJSON_Delete(t->info);
    *t = (engine_traits){0};
}

bool engine_traits_enforce(const engine_traits *t, const engine_cap *cap)
{
    /* Rootless Docker without cgroups may claim what the kernel could do. */
    return json_is_true(t->info, cap->info_key) &&
           !text_equal(json_string(t->info, "CgroupDriver"), "none");
}

bool engine_traits_is_gvisor(const engine_traits *t, const char *runtime)
{
    if (!runtime && !(runtime = json_string(t->info, "DefaultRuntime")))
        return false;
    const cJSON *known = json_get(json_get(t->info, "Runtimes"), runtime);
    const char *program = json_string(known, "path");
    if (!program && !(program = json_string(known, "runtimeType")))
        program = runtime;
    return strstr(basename(program), "runsc") != NULL;
}
