#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/internal.h"

/* The image that the shipped profiles' own images are built on. */
#define BASE_IMAGE "ctrun/python"

void profile_free(profile *p)
{
    schema_free(p, &profile_schema);
    origins_free(&p->origins);
    for (size_t i = 0; i < p->packages.ceiling_count; i++)
        strlist_free(&p->packages.ceilings[i]);
    free(p->name);
    free(p->path);
    free(p->reference);
    free(p->registry);
    *p = (profile){0};
}

const field *profile_field(const profile *p, const void *value)
{
    const field *f = profile_schema.fields;
    while (field_in(p, f) != value)
        f++;
    return f;
}

const struct origin *profile_origin(const profile *p, const void *value)
{
    return &p->origins.of[profile_field(p, value) - profile_schema.fields];
}

bool profile_blame(const profile *p, const void *value, error *err)
{
    const field *f = profile_field(p, value);
    const char *place = profile_origin(p, value)->place;
    if (!place)
        return fail_context(err, "profile %s: %s", p->name, f->key);
    if (text_equal(place, f->flag) || text_equal(place, f->key))
        return fail_context(err, "%s", place);
    return fail_context(err, "%s: %s", place, f->key);
}

static bool has_repeated_route(const profile *p)
{
    for (size_t i = 0; i < p->network.route_count; i++)
        for (size_t j = 0; j < i; j++)
            if (text_equal(p->network.routes[i].name, p->network.routes[j].name))
                return true;
    return false;
}

bool profile_settle(profile *p, error *err)
{
    if (profile_origin(p, &p->backend)->author == AUTHOR_NOBODY)
        p->backend = p->tier < TIER_CONTAINER ? BACKEND_PROCESS : p->container_backend;
    if (profile_origin(p, &p->commands.allow)->author != AUTHOR_NOBODY)
        p->commands.restricted = true;

    static const char no_container[] = "the process back end has no container; use a profile with "
                                       "\"backend: docker\", or leave this out";
    static const char no_network[] = "tier 1 has no network; use a profile with \"tier: network\", "
                                     "such as api-agent, or leave this out";
    static const char no_folders[] = "a pod cannot see this machine's folders; copy files in with "
                                     "--file, or use \"backend: docker\"";
    bool is_pod = p->backend == BACKEND_KUBERNETES;
    bool is_process = p->backend == BACKEND_PROCESS, is_offline = p->tier == TIER_PERMISSIONS;
    const struct {
        bool arises;
        const void *value;
        const char *message;
    } conflicts[] = {
        {is_process && p->tier >= TIER_CONTAINER, &p->backend,
         "tiers 3 and 4 need a container; use \"backend: docker\", or tier 1 or 2"},
        {is_process && p->image, &p->image, no_container},
        {is_process && p->runtime, &p->runtime, no_container},
        {is_pod && p->files.read.count, &p->files.read, no_folders},
        {is_pod && p->files.write.count, &p->files.write, no_folders},
        {is_offline && p->network.allow.count, &p->network.allow, no_network},
        {is_offline && p->network.route_count, &p->network.routes, no_network},
        {p->tier == TIER_SESSION && p->files.write.count, &p->files.write,
         "at tier 4 sessions share no writable folder; use files.read, or tier 3"},
        {has_repeated_route(p), &p->network.routes, "two routes have one name; rename one"},
    };
    for (size_t i = 0; i < COUNT(conflicts); i++) {
        if (conflicts[i].arises) {
            fail(err, ERROR_PROFILE, "%s", conflicts[i].message);
            return profile_blame(p, conflicts[i].value, err);
        }
    }
    return true;
}

static bool is_limit(const field *f)
{
    return text_starts_with(f->key, "limits.");
}

/* `wanted` is `p` with one value changed. */
static bool check_tightens(const profile *p, const profile *wanted, const field *f, error *err)
{
    if (!is_limit(f))
        return !wanted->commands.children ||
               fail(err, ERROR_DENIED, "%s can only be turned off", f->key);
    uint64_t most = *(uint64_t *)field_in(p, f);
    return *(uint64_t *)field_in(wanted, f) <= most ||
           fail(err, ERROR_DENIED, "%s can only be lowered; profile %s allows at most %s", f->key,
                p->name, field_format(f, most).text);
}

bool profile_override(profile *p, const char *key, const char *value, bool untrusted, error *err)
{
    const field *f = schema_find(&profile_schema, key);
    if (!f || field_in(p, f) == &p->extends)
        return fail(err, ERROR_USAGE, "\"%.60s\" is not a setting; see ctrun profile show", key);
    const char *place = f->flag && !untrusted ? f->flag : f->key;

    if (untrusted) {
        if (!is_limit(f) && field_in(p, f) != &p->commands.children)
            return fail(err, ERROR_DENIED, "only the operator can set %s, in a profile", f->key);
        profile wanted = {0};
        if (field_set(&wanted, f, value, err) && !check_tightens(p, &wanted, f, err))
            return false;
    }
    if (!field_set(p, f, value, err))
        return fail_context(err, "%s", place);
    origins_set(&p->origins, (size_t)(f - profile_schema.fields), AUTHOR_USER, place);
    return profile_settle(p, err);
}

/* A limit that anyone chose, as `strict` does, stays as it is. */
static void raise_default_limits(profile *p, const language *lang)
{
    const profile needs = {.limits = lang->limits};
    for (const field *f = profile_schema.fields; f->key; f++) {
        uint64_t *limit = is_limit(f) ? field_in(p, f) : NULL;
        if (limit && profile_origin(p, limit)->author == AUTHOR_DEFAULT)
            *limit = MAX(*limit, *(uint64_t *)field_in(&needs, f));
    }
}

/* A shipped profile's image has no other language's tools, so those keep their own images. */
static void drop_unfit_image(profile *p, const language *lang)
{
    if (profile_origin(p, &p->image)->author == AUTHOR_SHIPPED &&
        !strlist_has(&lang->images, BASE_IMAGE)) {
        free(take(p->image));
        strlist_free(&p->pool.preload);
    }
}

/* Files in a tmpfs count against the memory, and a full one must not starve the program. */
static bool fit_tmpfs(profile *p, error *err)
{
    uint64_t *sizes[] = {&p->limits.shm, &p->limits.tmp, &p->limits.disk};
    const uint64_t *largest_chosen = NULL;
    uint64_t needed = 0, spare = 0;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        bool chosen = profile_origin(p, sizes[i])->author == AUTHOR_USER;
        needed += chosen ? *sizes[i] : MIB;
        spare += chosen ? 0 : *sizes[i] - MIB;
        if (chosen && (!largest_chosen || *sizes[i] >= *largest_chosen))
            largest_chosen = sizes[i];
    }

    uint64_t room = p->limits.memory / 4 * 3;
    if (needed > room && largest_chosen) {
        fail(err, ERROR_PROFILE,
             "%s does not fit in %s of memory, of which disk, tmp and shm may take three quarters; "
             "lower it, or raise the memory to %llum",
             format_size(*largest_chosen).text, format_size(p->limits.memory).text,
             howmany(howmany(needed, 3) * 4, MIB));
        return profile_blame(p, largest_chosen, err);
    }

    for (size_t i = 0; i < COUNT(sizes) && needed + spare > room; i++)
        if (profile_origin(p, sizes[i])->author != AUTHOR_USER)
            *sizes[i] = MIB + (*sizes[i] - MIB) / MIB * (room - needed) / spare * MIB;
    return true;
}

bool profile_finish(profile *p, const language *lang, const char *config_folder, error *err)
{
    if (lang) {
        raise_default_limits(p, lang);
        drop_unfit_image(p, lang);
    }
    /* The machine's ceiling comes last, so that it also bounds what the user's has put in. */
    return (!config_folder || ceiling_apply(p, lang, config_folder, err)) &&
           ceiling_apply(p, lang, system_config_folder, err) && fit_tmpfs(p, err);
}

static cJSON *describe(const profile *p, bool as_written)
{
    cJSON *object = schema_to_json(p, &profile_schema, as_written);
    cJSON_DeleteItemFromObjectCaseSensitive(object, "extends");
    if (!p->commands.restricted)
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(object, "commands"), "allow");
    return object;
}

cJSON *profile_to_json(const profile *p)
{
    cJSON *object = describe(p, false);
    json_set_text(object, "name", p->name);
    return object;
}

char *profile_to_yaml(const profile *p)
{
    owned(cJSON) *object = describe(p, true);
    return document_format(object);
}
