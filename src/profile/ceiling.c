/* The operator's ceiling: a profile that no other profile and no flag can exceed. */
#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "egress/egress.h"
#include "profile/internal.h"

typedef struct {
    profile *profile;
    profile *ceiling;
    const config *config;
} bounding;

/* `value` is the member of the profile at fault. */
PRINTF(4, 5)
static bool deny(const bounding *b, const void *value, error *err, const char *format, ...)
{
    scoped(buffer) cause = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&cause, format, arguments);
    va_end(arguments);
    fail(err, ERROR_DENIED, "%s; stay within it, or change the ceiling \"%s\" set in %s",
         buffer_text(&cause), b->config->ceiling, b->config->path);
    return profile_blame(b->profile, value, err);
}

static bool was_chosen(const bounding *b, const void *value)
{
    return profile_origin(b->profile, value)->author == AUTHOR_USER;
}

/* Tiers bound isolation from below. What tier 2 adds to tier 1 is bounded as hosts. */
static bool bound_isolation(const bounding *b, error *err)
{
    const profile *p = b->profile, *c = b->ceiling;
    if (c->tier == TIER_SESSION && p->tier != TIER_SESSION)
        return deny(b, &p->tier, err, "the ceiling requires tier 4, such as multi-user has");
    if (c->backend != BACKEND_PROCESS && p->backend == BACKEND_PROCESS)
        return deny(b, was_chosen(b, &p->backend) ? (const void *)&p->backend : &p->tier, err,
                    "the ceiling requires a container (\"backend: docker\")");
    return true;
}

static bool bound_number(const bounding *b, const field *f, error *err)
{
    uint64_t *value = field_in(b->profile, f), most = *(uint64_t *)field_in(b->ceiling, f);
    if (*value > most && was_chosen(b, value))
        return deny(b, value, err, "%s is above the ceiling of %s", field_format(f, *value).text,
                    field_format(f, most).text);
    if (*value > most)
        *value = most;
    return true;
}

/* Every switch grants something when it is on. */
static bool bound_switch(const bounding *b, const field *f, error *err)
{
    bool *value = field_in(b->profile, f), allowed = *(bool *)field_in(b->ceiling, f);
    if (*value && !allowed && was_chosen(b, value))
        return deny(b, value, err, "the ceiling has it off");
    *value = *value && allowed;
    return true;
}

static bool bound_values(const bounding *b, error *err)
{
    for (const field *f = profile_schema.fields; f->key; f++) {
        if (field_is_number(f) && !bound_number(b, f, err))
            return false;
        if (f->kind == FIELD_BOOL && !bound_switch(b, f, err))
            return false;
        if (f->adds)
            field_add_up(b->profile, b->ceiling, f);
    }
    return true;
}

/* In place, so that what is later mounted is what was compared. */
static bool resolve_folders(profile *p, strlist *folders, error *err)
{
    for (size_t i = 0; i < folders->count; i++) {
        char *resolved = realpath(folders->items[i], NULL);
        if (!resolved) {
            fail_errno(err, ERROR_PROFILE, "cannot use %.200s", folders->items[i]);
            return profile_blame(p, folders, err);
        }
        free(folders->items[i]);
        folders->items[i] = resolved;
    }
    return true;
}

/* A folder of the ceiling's that is missing, or that code could have led elsewhere, grants nothing
 * and stops nothing else. */
static void add_existing(strlist *out, const profile *ceiling, const strlist *folders)
{
    strlist_each (folder, folders) {
        if (profile_follows_writable_link(ceiling, folder))
            continue;
        char *resolved = realpath(folder, NULL);
        if (resolved)
            strlist_adopt(out, resolved);
    }
}

static bool folder_covers(const char *outer, const char *inner)
{
    return path_beneath(inner, outer) != NULL;
}

static bool command_covers(const char *outer, const char *inner)
{
    return text_starts_with(inner, outer) && (!inner[strlen(outer)] || inner[strlen(outer)] == ' ');
}

/* Only a star can stand for a star: "a?" matches the text "a*" but allows less. */
static bool package_covers(const char *outer, const char *inner)
{
    return text_equal(outer, inner) || (fnmatch(outer, inner, FNM_CASEFOLD) == 0 &&
                                        !(strchr(outer, '?') && strchr(inner, '*')));
}

static bool is_covered(const char *item, const strlist *bounds,
                       bool (*covers)(const char *, const char *))
{
    strlist_each (bound, bounds)
        if (covers(bound, item))
            return true;
    return false;
}

static bool bound_lists(const bounding *b, error *err)
{
    profile *p = b->profile, *c = b->ceiling;
    if (!profile_check_links(p, err) || !resolve_folders(p, &p->files.read, err) ||
        !resolve_folders(p, &p->files.write, err))
        return false;
    scoped(strlist) readable = {0}, writable = {0};
    add_existing(&readable, c, &c->files.read);
    add_existing(&writable, c, &c->files.write);
    strlist_extend(&readable, &writable);

    if (c->commands.restricted && !p->commands.restricted) {
        p->commands.restricted = true;
        strlist_extend(&p->commands.allow, &c->commands.allow);
    }

    const struct {
        const strlist *items, *bounds;
        bool (*covers)(const char *outer, const char *inner);
    } lists[] = {
        {&p->files.read, &readable, folder_covers},
        {&p->files.write, &writable, folder_covers},
        {&p->commands.allow, c->commands.restricted ? &c->commands.allow : NULL, command_covers},
        {&p->network.allow, &c->network.allow, egress_rule_covers},
        {&p->packages.allow, &c->packages.allow, package_covers},
    };
    for (size_t i = 0; i < COUNT(lists); i++)
        strlist_each (item, lists[i].items)
            if (lists[i].bounds && !is_covered(item, lists[i].bounds, lists[i].covers))
                return deny(b, lists[i].items, err, "the ceiling does not allow %.200s", item);

    if (p->packages.ceiling_count < PROFILE_MOST_CEILINGS)
        strlist_extend(&p->packages.ceilings[p->packages.ceiling_count++], &c->packages.allow);
    return true;
}

static bool bound_routes(const bounding *b, error *err)
{
    const profile *p = b->profile, *c = b->ceiling;
    for (size_t i = 0; i < p->network.route_count; i++) {
        const credential_route *route = &p->network.routes[i];
        bool listed = false;
        for (size_t j = 0; j < c->network.route_count && !listed; j++)
            listed = schema_equal(route, &c->network.routes[j], &route_schema);
        if (!listed)
            return deny(b, &p->network.routes, err, "the ceiling has no route exactly like %s",
                        route->name);
    }
    return true;
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = xstrdup(with);
}

static bool bound_runtime(const bounding *b, error *err)
{
    profile *p = b->profile;
    const char *runtime = b->ceiling->runtime;
    if (p->runtime && !text_equal(p->runtime, runtime))
        return deny(b, &p->runtime, err, "the ceiling allows only %s",
                    runtime ? runtime : "the engine's default runtime");
    replace(&p->runtime, runtime);
    return true;
}

static bool allows_image(const bounding *b, const char *image)
{
    return text_equal(image, b->ceiling->image) || strlist_matches(&b->config->images, image);
}

/* The images that ship in ctrun's own tables need no permission, unless the ceiling pins one. */
static bool bound_image(const bounding *b, const language *lang, error *err)
{
    profile *p = b->profile;
    if (p->backend == BACKEND_PROCESS || (p->image && allows_image(b, p->image)))
        return true;
    if (p->image && was_chosen(b, &p->image))
        return deny(b, &p->image, err, "the ceiling does not allow %.200s", p->image);

    if (b->ceiling->image) {
        replace(&p->image, b->ceiling->image);
        origins_set(&p->origins, (size_t)(profile_field(p, &p->image) - profile_schema.fields),
                    AUTHOR_USER, profile_origin(b->ceiling, &b->ceiling->image)->place);
    } else if (!p->image && lang && lang->users_images) {
        strlist_each (image, &lang->images)
            if (!allows_image(b, image))
                return deny(b, &p->image, err, "the ceiling does not allow %.200s, an image of %s",
                            image, lang->name);
    }
    return true;
}

bool ceiling_apply(profile *p, const language *lang, const char *folder, error *err)
{
    scoped(config) c = {0};
    if (!config_load(&c, folder, err))
        return false;
    if (!c.ceiling)
        return true;

    scoped(profile) ceiling = {0};
    bounding b = {p, &ceiling, &c};
    return config_load_profile(&ceiling, &c, &c.ceiling, err) && bound_isolation(&b, err) &&
           bound_values(&b, err) && bound_lists(&b, err) && bound_routes(&b, err) &&
           bound_runtime(&b, err) && bound_image(&b, lang, err);
}
