#include "backend/docker/run_line.h"

#include <string.h>

#include "base/text.h"

/* The version whose client renamed the option for a bind without its submounts. */
enum { API_BIND_RECURSIVE = 44 };

/* Each returns the value of a flag, given the request's member or one item of it. */
typedef char *speller(const cJSON *value, int api);

static char *spell_plain(const cJSON *value, int api)
{
    (void)api;
    return value->valuestring ? xstrdup(value->valuestring) : json_format(value);
}

static char *spell_cpus(const cJSON *value, int api)
{
    (void)api;
    return xformat("%g", value->valuedouble / 1e9);
}

static char *spell_tmpfs(const cJSON *value, int api)
{
    (void)api;
    return xformat("%s:%s", value->string, value->valuestring);
}

static char *spell_ulimit(const cJSON *value, int api)
{
    (void)api;
    return xformat("%s=%.0f", json_string(value, "Name"), json_number(value, "Hard", 0));
}

/* The value of --mount is a line of CSV. */
static void add_field(buffer *line, const char *name, const char *path)
{
    if (!path)
        return;
    autofree char *doubled = text_replace(path, "\"", "\"\"");
    const char *quote = strpbrk(path, ",\"\r\n") ? "\"" : "";
    buffer_printf(line, ",%s%s=%s%s", quote, name, doubled, quote);
}

static char *spell_mount(const cJSON *mount, int api)
{
    scoped(buffer) line = {0};
    buffer_printf(&line, "type=%s", json_string(mount, "Type"));
    add_field(&line, "src", json_string(mount, "Source"));
    add_field(&line, "dst", json_string(mount, "Target"));
    if (json_is_true(mount, "ReadOnly"))
        buffer_append_text(&line, ",readonly");
    if (json_is_true(json_get(mount, "BindOptions"), "NonRecursive"))
        buffer_append_text(&line, api && api < API_BIND_RECURSIVE ? ",bind-nonrecursive"
                                                                  : ",bind-recursive=disabled");
    return buffer_take_text(&line);
}

/* A member that is a list or an object gives its flag once for each item. */
static const struct {
    const char *key, *flag;
    speller *spell; /* NULL for a flag with no value */
} flags[] = {
    {"AutoRemove", "--rm", NULL},
    {"OpenStdin", "--interactive", NULL},
    {"NetworkMode", "--network", spell_plain},
    {"ReadonlyRootfs", "--read-only", NULL},
    {"Memory", "--memory", spell_plain},
    {"MemorySwap", "--memory-swap", spell_plain},
    {"NanoCpus", "--cpus", spell_cpus},
    {"PidsLimit", "--pids-limit", spell_plain},
    {"Ulimits", "--ulimit", spell_ulimit},
    {"User", "--user", spell_plain},
    {"UsernsMode", "--userns", spell_plain},
    {"CapDrop", "--cap-drop", spell_plain},
    {"SecurityOpt", "--security-opt", spell_plain},
    {"IpcMode", "--ipc", spell_plain},
    {"CgroupnsMode", "--cgroupns", spell_plain},
    {"Init", "--init", spell_plain},
    {"Runtime", "--runtime", spell_plain},
    {"Tmpfs", "--tmpfs", spell_tmpfs},
    {"Mounts", "--mount", spell_mount},
    {"LogConfig", "--log-driver", spell_plain},
    {"Healthcheck", "--no-healthcheck", NULL},
    {"Hostname", "--hostname", spell_plain},
    {"WorkingDir", "--workdir", spell_plain},
    {"Entrypoint", "--entrypoint", spell_plain},
};

static void add_flag(strlist *out, const char *flag, char *value)
{
    strlist_adopt(out, xformat("%s=%s", flag, value));
    free(value);
}

void run_line_build(strlist *out, const cJSON *request, const char *const *arguments, int api)
{
    /* Docker's client refuses Podman's `keep-id`, and Podman's has only the older spellings. */
    bool needs_podman = json_get(json_get(request, "HostConfig"), "UsernsMode") != NULL;
    if (needs_podman)
        api = API_BIND_RECURSIVE - 1;
    strlist_add(out, needs_podman ? "podman" : "docker");
    strlist_add(out, "run");
    for (size_t i = 0; i < COUNT(flags); i++) {
        const cJSON *value = json_get(request, flags[i].key), *item;
        if (!value && !(value = json_get(json_get(request, "HostConfig"), flags[i].key)))
            continue;
        if (!flags[i].spell)
            strlist_add(out, flags[i].flag);
        else if (!cJSON_IsArray(value) && !cJSON_IsObject(value))
            add_flag(out, flags[i].flag, flags[i].spell(value, api));
        else
            cJSON_ArrayForEach (item, value)
                add_flag(out, flags[i].flag, flags[i].spell(item, api));
    }
    strlist_add(out, json_string(request, "Image"));
    for (; *arguments; arguments++)
        strlist_add(out, *arguments);
}
