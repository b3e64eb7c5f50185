#include "client/sandbox_options.h"

#include <string.h>

#include "base/file.h"
#include "client/client.h"

#define AT(field) offsetof(sandbox_options, field)

const option sandbox_option_table[] = {
    {"profile", 'p', OPTION_TEXT, AT(profile), "PROFILE|FILE",
     "how to confine it (default: code-exec)"},
    {"lang", 0, OPTION_TEXT, AT(lang), "LANGUAGE", "the language, and so the image"},
    {"image", 0, OPTION_TEXT, AT(image), "IMAGE", "use this image"},
    {"pull", 0, OPTION_TEXT, AT(pull), "missing|never|always",
     "when to pull it (default: missing)"},
    {"timeout", 0, OPTION_TEXT, AT(timeout), "30s", "stop the program after this long"},
    {"memory", 0, OPTION_TEXT, AT(memory), "512m", "memory cap"},
    {"cpus", 0, OPTION_TEXT, AT(cpus), "1", "CPU cap"},
    {"pids", 0, OPTION_TEXT, AT(pids), "128", "cap on processes and threads"},
    {"disk", 0, OPTION_TEXT, AT(disk), "128m", "size of /work"},
    {"env", 'e', OPTION_LIST, AT(env), "NAME[=VALUE]", "set a variable, or pass on one of yours"},
    {"env0", 0, OPTION_TEXT, AT(env0), "FILE",
     "set the variables in FILE, as `env -0` writes them"},
    {"with", 0, OPTION_LIST, AT(packages), "PACKAGE", "make a pip or npm package available"},
    {"allow-host", 0, OPTION_LIST, AT(hosts), "HOST[:PORT]", "let the code reach this host"},
    {0},
};

void sandbox_options_free(sandbox_options *o)
{
    strlist_free(&o->env);
    strlist_free(&o->packages);
    strlist_free(&o->hosts);
}

/* These values are on no command line, and cannot steer ctrun as its own environment would. */
static bool read_variables(strlist *env, const char *path, error *err)
{
    scoped(buffer) text = {0};
    if (!file_read(&text, path, WIRE_MOST_REQUEST, err))
        return false;
    const char *start = buffer_text(&text);
    for (const char *at = start; at < start + text.size; at += strlen(at) + 1) {
        if (!strchr(at, '='))
            return fail(err, ERROR_USAGE, "%s: entry %zu is not NAME=VALUE", path, env->count + 1);
        strlist_add(env, at);
    }
    if (text.size > 0 && start[text.size - 1] != '\0')
        return fail(err, ERROR_USAGE, "%s: end each NAME=VALUE with a NUL, as `env -0` does", path);
    return true;
}

static bool apply_variables(cJSON *request, const sandbox_options *o, error *err)
{
    scoped(strlist) env = {0};
    if (o->env0 && !read_variables(&env, o->env0, err))
        return false;
    strlist_each (variable, &o->env) {
        if (strchr(variable, '='))
            strlist_add(&env, variable);
        else if (getenv(variable))
            strlist_set(&env, variable, getenv(variable));
        else
            return fail(err, ERROR_USAGE, "-e %s: you have no such variable; write %s=VALUE",
                        variable, variable);
    }
    if (env.count > 0)
        json_set_strings(request, "env", &env);
    return true;
}

bool sandbox_options_apply(cJSON *request, const sandbox_options *o, error *err)
{
    client_request_profile(request, o->profile);
    if (o->lang)
        json_set_text(request, "lang", o->lang);
    if (o->pull)
        json_set_text(request, "pull", o->pull);
    if (o->packages.count > 0)
        json_set_strings(request, "with", &o->packages);

    client_request_override(request, "image", o->image);
    client_request_override(request, "limits.timeout", o->timeout);
    client_request_override(request, "limits.memory", o->memory);
    client_request_override(request, "limits.cpus", o->cpus);
    client_request_override(request, "limits.pids", o->pids);
    client_request_override(request, "limits.disk", o->disk);
    strlist_each (host, &o->hosts)
        client_request_override(request, "network.allow", host);
    return apply_variables(request, o, err);
}
