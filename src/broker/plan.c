#include "broker/plan.h"

#include <string.h>

#include "policy/policy.h"

enum { MOST_VARIABLES = 4096 };

void session_binding_copy(session_binding *out, const session_binding *from)
{
    *out = (session_binding){xstrdup(from->profile), xstrdup(from->language), {0}};
    strlist_extend(&out->overrides, &from->overrides);
}

void session_binding_free(session_binding *b)
{
    free(b->profile);
    free(b->language);
    strlist_free(&b->overrides);
    *b = (session_binding){0};
}

void plan_free(plan *p)
{
    profile_free(&p->profile);
    session_binding_free(&p->binding);
    language_free(&p->language);
    sandbox_spec_free(&p->spec);
    strlist_free(&p->images);
    strlist_free(&p->words);
    strlist_free(&p->env);
    strlist_free(&p->extra_hosts);
    strlist_free(&p->packages);
}

static bool read_lists(plan *p, strlist *overrides, const cJSON *request, error *err)
{
    p->is_command = json_get(request, "command") != NULL;
    if (!json_strings(&p->words, request, p->is_command ? "command" : "args") ||
        !json_strings(&p->env, request, "env") || !json_strings(&p->packages, request, "with") ||
        !json_strings(overrides, request, "overrides"))
        return fail(err, ERROR_USAGE, "arguments, variables and packages must be lists of strings");
    if (p->is_command && (p->words.count == 0 || !*p->words.items[0]))
        return fail(err, ERROR_USAGE, "the command is empty");
    if (p->env.count > MOST_VARIABLES)
        return fail(err, ERROR_TOO_LARGE, "there are more than %d variables", MOST_VARIABLES);
    strlist_each (variable, &p->env)
        if (*variable == '=' || !strchr(variable, '='))
            return fail(err, ERROR_USAGE, "a variable needs a name: write NAME=VALUE");
    return true;
}

static bool is_for_one_call(const char *override)
{
    return text_starts_with(override, "limits.timeout=") ||
           text_starts_with(override, "network.allow=");
}

static bool apply_overrides(profile *p, const strlist *overrides, bool untrusted, error *err)
{
    strlist_each (override, overrides) {
        size_t size = strcspn(override, "=");
        autofree char *key = xstrndup(override, size);
        if (!profile_override(p, key, override + size + (override[size] == '='), untrusted, err))
            return false;
    }
    return true;
}

static bool choose_language(plan *p, caller *c, const session_binding *fixed, error *err)
{
    const char *name = json_string(c->request, "lang"), *file = json_string(c->request, "file");
    bool has_code = !p->is_command && text_equal(json_string(c->request, "op"), "run");
    if (!name && !has_code && fixed)
        name = fixed->language;
    if (!language_select(&p->language, p->config_folder, name, file, buffer_bytes(&c->code), err))
        return false;
    language_clean_source(&p->language, &c->code);
    return true;
}

static void bind_request(plan *p, const char *reference, const strlist *overrides)
{
    p->binding.profile = xstrdup(reference ? reference : p->profile.name);
    p->binding.language = xstrdup(p->language.name);
    strlist_each (override, overrides)
        if (!is_for_one_call(override))
            strlist_add(&p->binding.overrides, override);
}

/* The sandbox is that of the language with which its session began. */
static bool finish_profile(plan *p, profile *loaded, sandbox_spec *spec, broker *b, error *err)
{
    scoped(language) first = {0};
    bool same = text_equal(p->binding.language, p->language.name);
    if (!same &&
        !language_select(&first, p->config_folder, p->binding.language, NULL, (bytes){0}, err))
        return false;
    const language *lang = same ? &p->language : &first;

    if (!profile_finish(loaded, lang, p->config_folder, err) ||
        !policy_resolve_folders(loaded, &b->guarded, err))
        return false;
    spec_build(spec, b, loaded, lang);
    strlist_free(&p->images);
    if (loaded->image)
        strlist_add(&p->images, loaded->image);
    else
        strlist_extend(&p->images, &lang->images);
    return true;
}

/* A flag may repeat what the session has, in any spelling; what counts is the sandbox it makes. */
static bool check_conflicts(plan *p, caller *c, const strlist *overrides, error *err)
{
    const char *name = json_string(c->request, "session");
    const char *reference = json_string(c->request, "profile");
    if (reference && !text_equal(reference, p->binding.profile))
        return fail(
            err, ERROR_SESSION,
            "session \"%s\" has the profile %s, not %s; drop --profile or use another session",
            name, p->binding.profile, reference);

    const char *novel = NULL;
    strlist_each (override, overrides)
        if (!is_for_one_call(override) && !strlist_has(&p->binding.overrides, override))
            novel = override;
    if (!novel)
        return true;

    scoped(profile) original = {0};
    scoped(sandbox_spec) spec = {0};
    if (!profile_load(&original, p->config_folder, p->binding.profile, err) ||
        !apply_overrides(&original, &p->binding.overrides, false, err) ||
        !finish_profile(p, &original, &spec, c->broker, err))
        return false;
    return spec_same_shape(&spec, &p->spec) ||
           fail(err, ERROR_SESSION,
                "session \"%s\" was fixed by its first call and cannot take %s; drop that flag or "
                "use another session",
                name, novel);
}

bool plan_make(plan *out, caller *c, const session_binding *fixed, error *err)
{
    const char *reference = fixed ? fixed->profile : json_string(c->request, "profile");
    scoped(strlist) overrides = {0};
    out->config_folder = json_string(c->request, "config");
    if (!out->config_folder)
        return fail(err, ERROR_PROTOCOL, "the request names no configuration folder");
    if (!read_lists(out, &overrides, c->request, err) ||
        !profile_load(&out->profile, out->config_folder, reference, err) ||
        !choose_language(out, c, fixed, err))
        return false;

    if (fixed)
        session_binding_copy(&out->binding, fixed);
    else
        bind_request(out, reference, &overrides);
    if (fixed && !apply_overrides(&out->profile, &fixed->overrides, false, err))
        return false;

    size_t own_hosts = out->profile.network.allow.count;
    if (!apply_overrides(&out->profile, &overrides, json_is_true(c->request, "untrusted"), err))
        return false;
    for (size_t i = own_hosts; i < out->profile.network.allow.count; i++)
        strlist_add(&out->extra_hosts, out->profile.network.allow.items[i]);

    if (!finish_profile(out, &out->profile, &out->spec, c->broker, err))
        return false;
    json_set_text(c->result, "profile", out->profile.name);
    json_set_number(c->result, "tier", out->profile.tier);
    return !fixed || check_conflicts(out, c, &overrides, err);
}

bool plan_resolve_image(plan *p, caller *c, error *err)
{
    static const char *const policies[] = {
        [PULL_MISSING] = "missing", [PULL_NEVER] = "never", [PULL_ALWAYS] = "always"};
    const char *wanted =
        json_is_true(c->request, "dry_run") ? "never" : json_string(c->request, "pull");
    image_query query = {&p->images, PULL_MISSING, json_string(c->request, "docker_config")};
    while (wanted && !text_equal(wanted, policies[query.pull]))
        if (++query.pull == COUNT(policies))
            return fail(err, ERROR_USAGE, "--pull takes missing, never or always, not \"%s\"",
                        wanted);

    backend *engine = p->spec.backend;
    return engine->resolve_image(engine, &p->spec.confinement, &query, &c->progress, err);
}
