#include "broker/plan.h"

#include <string.h>

#include "broker/packages.h"
#include "egress/egress.h"
#include "policy/policy.h"

enum { MOST_VARIABLES = 4096 };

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

static bool read_lists(plan *p, strlist *grants, strlist *overrides, const cJSON *request,
                       error *err)
{
    p->is_command = json_get(request, "command") != NULL;
    if (!json_strings(&p->words, request, p->is_command ? "command" : "args") ||
        !json_strings(&p->env, request, "env") || !json_strings(overrides, request, "overrides") ||
        !json_strings(grants, request, "grants"))
        return fail(err, ERROR_USAGE, "arguments and variables must be lists of strings");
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
    strlist_each (override, overrides)
        if (!override_apply(p, override, untrusted, err))
            return false;
    return true;
}

/* The front end's own grants are trusted even where its caller's overrides are not. */
static bool apply_request(plan *p, caller *c, const strlist *grants, const strlist *overrides,
                          bool fixed, error *err)
{
    if (fixed && !session_binding_apply(&p->binding, &p->profile, c, grants, err))
        return false;
    scoped(strlist) novel = {0};
    strlist_each (granted, grants)
        if (!fixed || !strlist_has(&p->binding.overrides, granted))
            strlist_add(&novel, granted);

    const strlist *hosts = &p->profile.network.allow;
    size_t own_hosts = hosts->count;
    if (!apply_overrides(&p->profile, &novel, false, err) ||
        !apply_overrides(&p->profile, overrides, json_is_true(c->request, "untrusted"), err))
        return false;
    for (size_t i = own_hosts; i < hosts->count; i++)
        strlist_add(&p->extra_hosts, hosts->items[i]);
    return true;
}

static void drop_routes(profile *p)
{
    scoped(profile) discarded = {0};
    discarded.network.routes = take(p->network.routes);
    discarded.network.route_count = p->network.route_count;
    p->network.route_count = 0;
}

/* The first of `rules` that allows all of `host`, or NULL. */
static const char *covering_rule(const strlist *rules, const char *host)
{
    strlist_each (rule, rules)
        if (egress_rule_covers(rule, host))
            return rule;
    return NULL;
}

/* Hosts that are for this call only stay so, and at the end of the list. */
static bool narrow_hosts(plan *p, const cJSON *request, error *err)
{
    scoped(strlist) wanted = {0}, lasting = {0}, extra = {0};
    if (!json_get(request, "only_hosts"))
        return true;
    if (!json_strings(&wanted, request, "only_hosts"))
        return fail(err, ERROR_USAGE, "hosts must be a list of strings");

    strlist *allowed = &p->profile.network.allow;
    strlist_each (host, &wanted) {
        if (!egress_rule_check(host, err))
            return false;
        const char *rule = covering_rule(allowed, host);
        if (!rule)
            return fail(err, ERROR_DENIED,
                        "the host %.200s is not under network.allow in profile %s", host,
                        p->profile.name);
        strlist_add(strlist_has(&p->extra_hosts, rule) ? &extra : &lasting, host);
    }

    strlist_free(allowed);
    strlist_extend(allowed, &lasting);
    strlist_extend(allowed, &extra);
    strlist_free(&p->extra_hosts);
    strlist_extend(&p->extra_hosts, &extra);
    drop_routes(&p->profile);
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
    language_clean_source(&c->code);
    return true;
}

static void bind_request(plan *p, const char *reference, const strlist *overrides)
{
    p->binding.profile = xstrdup(reference ? reference : p->profile.reference);
    p->binding.language = xstrdup(p->language.name);
    strlist_each (override, overrides)
        if (!is_for_one_call(override))
            strlist_add(&p->binding.overrides, override);
}

/* A variable that is set anew would otherwise lose the folders of the packages. */
static void keep_search_paths(strlist *env, const strlist *set, const package_manager *m)
{
    for (const char *const *path = m->search_paths; *path; path++) {
        autofree char *name = xstrndup(*path, strcspn(*path, "="));
        autofree char *value = xstrdup(strlist_get(set, name));
        scoped(strlist) addition = {0};
        strlist_add(&addition, *path);
        if (value) {
            strlist_set(env, name, value);
            search_paths_add(env, &addition);
        }
    }
}

static void build_spec(sandbox_spec *spec, broker *b, const plan *p, profile *loaded,
                       const language *lang)
{
    if (p->manager) {
        scoped(strlist) variables = {0};
        spec_variables(&variables, loaded, lang);
        keep_search_paths(&loaded->env, &variables, p->manager);
    }
    spec_build(spec, b, loaded, lang);
    if (p->manager)
        spec_add_packages(spec, p->manager, &p->packages);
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

    /* The caller's configuration need not be that of the caller who started the broker. */
    scoped(strlist) guarded = {0};
    strlist_extend(&guarded, &b->guarded);
    strlist_add(&guarded, p->config_folder);
    if (!profile_finish(loaded, lang, p->config_folder, err) ||
        !policy_resolve_folders(loaded, &guarded, err))
        return false;
    build_spec(spec, b, p, loaded, lang);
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
    if (!reference)
        reference = json_string(c->request, "announced_profile");
    if (reference && !text_equal(reference, p->binding.profile))
        return fail(err, ERROR_SESSION,
                    "session \"%s\" has the profile %s, not %s; use that, or another session", name,
                    p->binding.profile, reference);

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
                "session \"%s\" was fixed by its first call and cannot take %s; drop that or "
                "use another session",
                name, novel);
}

bool plan_make(plan *out, caller *c, const session_binding *fixed, error *err)
{
    const char *reference = fixed ? fixed->profile : json_string(c->request, "profile");
    scoped(strlist) grants = {0}, overrides = {0}, both = {0};
    out->config_folder = json_string(c->request, "config");
    if (!out->config_folder)
        return fail(err, ERROR_PROTOCOL, "the request names no configuration folder");
    if (!read_lists(out, &grants, &overrides, c->request, err) ||
        !profile_load(&out->profile, out->config_folder, reference, err) ||
        !choose_language(out, c, fixed, err))
        return false;

    strlist_extend(&both, &grants);
    strlist_extend(&both, &overrides);
    if (fixed)
        session_binding_copy(&out->binding, fixed);
    else
        bind_request(out, reference, &both);
    if (!apply_request(out, c, &grants, &overrides, fixed != NULL, err) ||
        !narrow_hosts(out, c->request, err))
        return false;

    if (!packages_choose(out, c, fixed != NULL, err) ||
        !finish_profile(out, &out->profile, &out->spec, c->broker, err) ||
        !packages_check(out, err))
        return false;
    if (out->manager)
        keep_search_paths(&out->env, &out->env, out->manager);
    if (!json_get(c->request, "session") && !json_is_true(c->request, "hold"))
        spec_limit_cpu_time(&out->spec);
    json_set_text(c->result, "profile", out->profile.name);
    json_set_number(c->result, "tier", out->profile.tier);
    return !fixed || check_conflicts(out, c, &both, err);
}

/* A pin of null asks only whether the image could be pinned. */
static bool check_pin(const plan *p, const cJSON *pin, error *err)
{
    const confinement *box = &p->spec.confinement;
    if (pin && p->spec.backend->follows_tags && !strstr(box->image, "@sha256:"))
        return fail(err, ERROR_SKILL,
                    "a cluster cannot pin the tag %s; give profile %s an image with a digest",
                    box->image, p->profile.name);
    const char *id = cJSON_GetStringValue(pin);
    return !id || text_equal(id, box->image_id) ||
           fail(err, ERROR_SKILL, "its image is no longer the one that was pinned");
}

bool plan_resolve_image(plan *p, caller *c, error *err)
{
    static const char *const policies[] = {
        [PULL_MISSING] = "missing", [PULL_NEVER] = "never", [PULL_ALWAYS] = "always"};
    if (p->is_resolved)
        return true;
    bool dry = json_is_true(c->request, "dry_run");
    const char *wanted = dry ? "never" : json_string(c->request, "pull");
    image_query query = {&p->images, PULL_MISSING, json_string(c->request, "docker_config"),
                         json_string(c->request, "kubeconfig"), p->profile.registry};
    while (wanted && !text_equal(wanted, policies[query.pull]))
        if (++query.pull == COUNT(policies))
            return fail(err, ERROR_USAGE, "--pull takes missing, never or always, not \"%s\"",
                        wanted);

    backend *engine = p->spec.backend;
    if (!engine->resolve_image(engine, &p->spec.confinement, &query, &c->progress, err) ||
        !check_pin(p, json_get(c->request, "image_id"), err))
        return false;
    p->is_resolved = !p->manager || dry || packages_provide(p, c, err);
    return p->is_resolved;
}
